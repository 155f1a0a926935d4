import type { CommitEntry, Rollout } from "../../status/index.ts";
import { spanOf } from "../../status/rollouts.ts";
import type { Source } from "../commits/source.ts";
import { Blame } from "./blame.ts";

/** Works out which commits made each rollout. It does so beside the passes, which never wait for git. */
export class Credits {
  /** By `spanOf`. It fills as the work goes on. */
  readonly found = new Map<string, readonly CommitEntry[]>();
  readonly #source: Source;
  readonly #rollouts: () => readonly Rollout[];
  readonly #credited: () => void;
  #commit: string | undefined;
  #work: Promise<unknown> = Promise.resolve();

  constructor(source: Source, rollouts: () => readonly Rollout[], credited: () => void) {
    this.#source = source;
    this.#rollouts = rollouts;
    this.#credited = credited;
  }

  /** Resolves once all that has been begun is done. */
  get done(): Promise<unknown> {
    return this.#work;
  }

  /** For each pass, once the journal has it. What git could not tell is asked again while the rollout lasts. */
  note(commit: string): void {
    if (commit === this.#commit) return;
    this.#commit = commit;
    const rollouts = this.#rollouts();
    const spans = new Set(rollouts.map(spanOf));
    for (const span of this.found.keys()) if (!spans.has(span)) this.found.delete(span);
    const unknown = rollouts.filter((one) => one.since && !one.commits && (one.commit === commit || !one.endedAt));
    if (unknown.length > 0) this.#work = this.#work.then(() => this.#credit(unknown));
  }

  async #credit(rollouts: readonly Rollout[]): Promise<void> {
    const blame = new Blame(this.#source);
    for (const rollout of rollouts) {
      const { namespace, name, since = "", commit } = rollout;
      const commits = await blame.commitsOf({ kind: "Workload", namespace, name }, since, commit);
      if (commits) this.found.set(spanOf(rollout), commits);
    }
    this.#credited();
  }
}
