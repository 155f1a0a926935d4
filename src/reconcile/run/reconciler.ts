import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { ClusterIdentity, Lease } from "../../api/cluster.ts";
import { keyOf } from "../../api/names.ts";
import type { Standing } from "../../api/plan.ts";
import type { Status } from "../../status/index.ts";
import { type Ended, Executor, type Round } from "../cluster/executor.ts";
import { atMost } from "../cluster/wakeup.ts";
import { type Course, Follower, headOf, type Target } from "../commits/follower.ts";
import { Publisher, type PublisherParts } from "../publish/publisher.ts";
import { type DueStandstill, dueStandstills } from "../publish/standstills.ts";
import { NewWaits } from "../unseen.ts";

/** How long a writer that is leaving waits for its actions to end. */
const PARTING_TIME = 10_000;

export interface Parts extends PublisherParts {
  readonly course: Course;
}

export interface Pass {
  readonly target: Target;
  /** Absent when there is no valid commit to plan for. */
  readonly round?: Round;
}

interface Term {
  readonly lease: Lease;
  /** Aborts when the Lease is lost, and also when it is about to be given up. */
  readonly over: AbortController;
}

/** What `reconcile` and the daemon share: the commit in force, the Lease, the executor and the status branch. */
export class Reconciler {
  readonly #parts: Parts;
  readonly #follower: Follower;
  readonly #executor: Executor;
  readonly #publisher: Publisher;
  readonly #waits = new NewWaits();
  readonly #holder = `${hostname()}-${process.pid}-${randomBytes(3).toString("hex")}`;
  #identity: ClusterIdentity = { id: "", description: "" };
  #term: Term | undefined;
  #told: string | undefined;
  #standing: Standing | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#publisher = new Publisher(parts);
    this.#follower = new Follower(parts.cluster, parts.source, parts.course, parts.settings.name);
    this.#executor = new Executor(parts.cluster, (ended) => this.#ended(ended));
  }

  get target(): Target | undefined {
    return this.#follower.target;
  }

  get accepted(): string | undefined {
    return this.#follower.progress?.commit;
  }

  /** Asks the cluster who it is and what it has accepted. */
  async meetCluster(): Promise<void> {
    [this.#identity] = await Promise.all([
      this.#parts.cluster.identify(),
      this.#follower.readProgress(),
      this.#publisher.recall(),
    ]);
  }

  /** Throws if the status branch, as last read, belongs to another cluster. No commit is taken and no pass made without it. */
  checkBinding(): void {
    this.#parts.journal.checkBinding(this.#identity);
  }

  /** Looks for the commit that is asked for. Calls must not overlap. */
  async follow(): Promise<void> {
    return this.aimAt(await headOf(this.#parts.source, this.#parts.course));
  }

  /** With no `head`, it aims at the last accepted commit. */
  async aimAt(head: string | undefined): Promise<void> {
    this.checkBinding();
    const before = this.target;
    const target = await this.#follower.aimAt(head, this.#term?.over.signal);
    const { commit, subject, manifests } = target.head;
    if (commit !== this.#told) {
      this.#told = commit;
      const upheld = manifests ? undefined : target.inForce?.commit;
      const { diagnostics } = target;
      this.#parts.listener({ type: "commit", commit, subject, valid: manifests !== undefined, upheld, diagnostics });
    }
    if (target !== before) this.#executor.wake();
  }

  /** Takes the Lease, or names who holds it. No action starts once `stop` has aborted. */
  async lead(stop: AbortSignal | undefined): Promise<Lease | { readonly heldBy: string }> {
    const lease = await this.#parts.cluster.acquire(this.#holder);
    if ("heldBy" in lease) return lease;
    const over = new AbortController();
    for (const end of [lease.lost, stop]) {
      end?.addEventListener("abort", () => over.abort(), { signal: over.signal });
      if (end?.aborted) over.abort();
    }
    this.#term = { lease, over };
    return lease;
  }

  /** Lets its actions end, pushes the status, and gives up the Lease. */
  async resign(): Promise<void> {
    const term = this.#term;
    if (!term) return;
    term.over.abort();
    await atMost(PARTING_TIME, this.#executor.finishWrites());
    await this.#publisher.flush(term.lease.lost);
    this.#term = undefined;
    await term.lease.release();
  }

  get keepsBudgetsClosed(): boolean {
    return this.#standing?.workloads.some(({ closedBudget }) => closedBudget) ?? false;
  }

  /** For a daemon that has resigned: opens the budgets that only a daemon keeps closed. False if another leads now. */
  async liftProtection(): Promise<boolean> {
    const { cluster, journal } = this.#parts;
    const desired = this.target?.inForce?.desired;
    const lease = desired && (await cluster.acquire(this.#holder));
    if (!desired || !lease || "heldBy" in lease) return false;
    const parting = { ...desired, policy: { ...desired.policy, runner: "parting" } } as const;
    await this.#executor.settleBudgets(parting, journal.witness, lease.lost).finally(() => lease.release());
    return true;
  }

  /** One round for the commit in force. Undefined while no commit has been read. */
  async pass(): Promise<Pass | undefined> {
    const { cluster, journal, listener } = this.#parts;
    const { target } = this;
    const term = this.#term;
    this.#executor.forgetWake();
    this.checkBinding();
    if (!target) return undefined;
    const { inForce } = target;
    const began = performance.now();
    const round = inForce && (await this.#executor.round(inForce.desired, journal.witness, term?.over.signal));
    this.#publisher.notePass(this.#identity, target, round, term?.over.signal);
    this.#standing = round?.plan.standing;
    if (round) {
      listener({ type: "round", standing: round.plan.standing, seconds: (performance.now() - began) / 1000 });
      for (const wait of this.#waits.of(round.plan.standing, round.working, cluster.now()))
        listener({ type: "wait", ...wait });
      if (term && !term.over.signal.aborted) await this.#leaveWord(round);
      if (term && !term.over.signal.aborted && this.#follower.hasSpentConsent(inForce.desired, round.observed)) {
        await this.#follower.spendConsent(inForce.commit, term.over.signal);
      }
    }
    return { target, round };
  }

  /** Whether a writer would have anything to do after this pass: an action, the Progress or the status. */
  needsLease({ target, round }: Pass): boolean {
    if (!target.recorded || round?.needsLease) return true;
    if (round?.working) return false;
    if (round && target.inForce && this.#follower.hasSpentConsent(target.inForce.desired, round.observed)) return true;
    return this.#publisher.hasNews || (round !== undefined && this.#standstills(round).length > 0);
  }

  #standstills(round: Round): readonly DueStandstill[] {
    return this.#parts.cluster.writeStandstill ? dueStandstills(round) : [];
  }

  /** One that is not written is due again in the next pass, and `pawl wait` waits meanwhile. */
  async #leaveWord(round: Round): Promise<void> {
    const { cluster, listener } = this.#parts;
    const writes = this.#standstills(round).map(async ({ workload, standstill }) => {
      const outcome = await cluster.writeStandstill?.(workload, standstill);
      if (!outcome || outcome.status === "done") return;
      const action = `${keyOf(workload)} tell pawl wait`;
      listener({ type: "setback", action, status: outcome.status, output: outcome.output });
    });
    await Promise.all(writes);
  }

  wait(until: number, signal?: AbortSignal): Promise<void> {
    return this.#executor.wait(Math.min(until, this.#waits.dueAt), [signal, this.#term?.over.signal]);
  }

  /** Waits in real time, for a new commit but not for the cluster. */
  idle(milliseconds: number, signal?: AbortSignal): Promise<void> {
    return this.#executor.idle(milliseconds, [signal, this.#term?.over.signal]);
  }

  status(): Status | undefined {
    return this.#publisher.status();
  }

  #ended({ action, outcome, ok }: Ended): void {
    const { listener } = this.#parts;
    if (ok && action.step) {
      this.#publisher.noteStep(action.step);
      listener({ type: "step", step: action.step });
    } else if (ok && action.change.type === "LabelPod" && action.change.took) {
      const { workload, instance, took } = action.change;
      listener({ type: "role", workload, instance, role: took });
    } else if (outcome.status !== "done" && action.change.type !== "RunHook") {
      listener({ type: "setback", action: action.key, status: outcome.status, output: outcome.output });
    }
  }
}
