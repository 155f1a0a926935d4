import type { Step } from "../../api/action.ts";
import type { Cluster, ClusterIdentity } from "../../api/cluster.ts";
import type { Stall, Status } from "../../status/index.ts";
import { stallLines } from "../../status/stall-text.ts";
import type { Round } from "../cluster/executor.ts";
import { atMost } from "../cluster/wakeup.ts";
import type { Target } from "../commits/follower.ts";
import type { Source } from "../commits/source.ts";
import type { Listener } from "../events.ts";
import { Credits } from "../explain/credits.ts";
import { Outlook } from "../explain/outlook.ts";
import { StallExplainer } from "../explain/stalls.ts";
import { Notifier } from "../notify/notifier.ts";
import { flagsOf, type Settings } from "../settings.ts";
import type { Entry, Journal } from "./journal.ts";

/** How long a writer that is leaving waits for git to explain a stall or a rollout, and for the receivers of notifications. */
const EXPLAINING_TIME = 15_000;
const NOTIFYING_TIME = 5000;

export interface PublisherParts {
  readonly settings: Settings;
  readonly cluster: Cluster;
  readonly source: Source;
  readonly journal: Journal;
  readonly listener: Listener;
}

/** Tells what the passes find: on the status branch, in notifications, and in an Event for a stall. */
export class Publisher {
  readonly #parts: PublisherParts;
  readonly #outlook = new Outlook();
  readonly #explainer: StallExplainer;
  readonly #credits: Credits;
  readonly #notifier: Notifier | undefined;
  /** That of the last pass. It has aborted once the Lease has ended, and is undefined if that pass held none. */
  #over: AbortSignal | undefined;

  constructor(parts: PublisherParts) {
    const { settings, cluster, source, journal, listener } = parts;
    this.#parts = parts;
    this.#explainer = new StallExplainer(source, journal, (stalls) => this.#explained(stalls));
    this.#credits = new Credits(
      source,
      () => journal.rollouts(),
      () => this.#publishSoon(),
    );
    const asks = { status: () => this.status(), explained: () => this.#explainer.done };
    this.#notifier = settings.notifyUrl?.length ? new Notifier({ cluster, settings, listener, ...asks }) : undefined;
  }

  status(): Status | undefined {
    return this.#parts.journal.current()?.status;
  }

  /** Reads what earlier runs have told. */
  async recall(): Promise<void> {
    await this.#notifier?.recall();
  }

  get hasNews(): boolean {
    return (this.#parts.journal.current()?.unpublished ?? true) || this.#notifier?.isDue() === true;
  }

  noteStep(step: Step): void {
    this.#parts.journal.noteStep(step, this.#parts.cluster.now());
    this.#outlook.noteStep(step);
    this.#notifier?.noteStep(step);
  }

  /** With no Lease, and so no `over`, it only works out what there would be to tell. */
  notePass(cluster: ClusterIdentity, target: Target, round: Round | undefined, over: AbortSignal | undefined): void {
    const { settings, source, journal } = this.#parts;
    const { head, inForce } = target;
    const now = this.#parts.cluster.now();
    this.#over = over;
    const entry: Entry = {
      now,
      name: settings.name,
      flags: flagsOf({ ...settings, path: source.path, branch: source.branch }),
      cluster,
      simulated: settings.simulate,
      commit: head.commit,
      subject: head.subject,
      author: head.author,
      invalid: !head.manifests,
      upheld: head.manifests ? undefined : inForce?.commit,
      diagnostics: target.diagnostics,
      standing: round?.plan.standing,
      view: round?.view,
      capabilities: inForce?.capabilities,
      findings: inForce?.findings,
      declaredOperations: inForce?.desired.operations,
      causes: this.#explainer.causes,
      help: this.#explainer.help,
      remaining: over && ((key) => this.#outlook.of(key)),
      credits: this.#credits.found,
    };
    journal.note(entry, over !== undefined);
    if (!over) return;
    if (round && inForce) {
      this.#outlook.noteRound(inForce.desired, round, now);
      this.#credits.note(inForce.commit);
      this.#explainer.note(head.commit, round.plan.standing);
    }
    journal.publishSoon(over);
    this.#notifier?.tellSoon(over);
  }

  /** Tells all that is left. `lost` is the Lease's signal. */
  async flush(lost: AbortSignal): Promise<void> {
    try {
      await atMost(EXPLAINING_TIME, Promise.all([this.#explainer.done, this.#credits.done]));
      const notifying = lost.aborted ? undefined : this.#notifier?.tell();
      await Promise.all([this.#parts.journal.flush(lost), atMost(NOTIFYING_TIME, notifying)]);
    } finally {
      this.#notifier?.stop();
    }
  }

  #publishSoon(): void {
    if (this.#over && !this.#over.aborted) this.#parts.journal.publishSoon(this.#over);
  }

  async #explained(stalls: readonly Stall[]): Promise<void> {
    const { cluster, listener } = this.#parts;
    this.#publishSoon();
    for (const stall of stalls) listener({ type: "stall", stall });
    const events = stalls.map((stall) => {
      const { kind, namespace = "", name = "" } = stall;
      const message = stallLines(stall).join("\n");
      return (
        kind === "Workload" &&
        cluster.announce({ namespace, workload: name, warning: true, reason: "Stalled", message })
      );
    });
    await Promise.all(events);
  }
}
