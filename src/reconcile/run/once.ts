import type { Step } from "../../api/action.ts";
import type { Cluster, Lease } from "../../api/cluster.ts";
import { Failure, messageOf } from "../../api/failure.ts";
import { GitFailure } from "../../git/index.ts";
import type { Status } from "../../status/index.ts";
import { connectDuring } from "../cluster/connect.ts";
import { sleep } from "../cluster/wakeup.ts";
import { type Course, headOf } from "../commits/follower.ts";
import { repositoryOf, Source, toApply } from "../commits/source.ts";
import type { Listener } from "../events.ts";
import { Journal } from "../publish/journal.ts";
import type { Settings } from "../settings.ts";
import { type Parts, type Pass, Reconciler } from "./reconciler.ts";
import { defaultTimeout } from "./timeout.ts";
import { unapplied } from "./unapplied.ts";
import { EXIT_CODES, failedOperations, isSettled, type Verdict, verdictOf } from "./verdict.ts";

const POLL_TIME = 5000;
const RETRY_TIME = 1000;
/** A cluster that has answered before gets this many tries in a row, which outlast a restart of its API server. */
const CLUSTER_TRIES = 120;

export interface ReconcileOptions extends Course {
  /** False ends the run once nothing more can be done without waiting for the cluster. */
  readonly wait?: boolean;
  /** In milliseconds of the cluster's clock. By default it outlasts the commit's progress deadlines. */
  readonly timeout?: number;
  /** Ends the run as the timeout does. */
  readonly signal?: AbortSignal;
}

export interface Reconciled {
  readonly verdict: Verdict;
  readonly exitCode: 0 | 1 | 2;
  readonly status: Status;
  /** The repository turned the status down, which no later run will mend by itself. */
  readonly statusRefused: boolean;
  /** All that this run took, in order. */
  readonly steps: readonly Step[];
}

/** One run of `pawl reconcile`. */
export async function reconcile(
  settings: Settings,
  options: ReconcileOptions = {},
  listener: Listener = () => {},
): Promise<Reconciled> {
  if (options.ref !== undefined && options.advance === false) {
    throw new Failure("--ref names a commit and --no-advance upholds the last accepted one. Pass one or the other.");
  }
  // Later on, an interrupt leaves git alone, so that the status can still be pushed.
  const transfers = new AbortController();
  const abandon = () => transfers.abort();
  options.signal?.addEventListener("abort", abandon);
  const repository = await repositoryOf(settings, transfers.signal);
  const journal = new Journal(repository, settings, options.rebind === true, listener);
  const read = async (cluster: Promise<Cluster>) => {
    const source = new Source(repository, settings, toApply(settings, cluster));
    const readHead = async () => {
      const head = await headOf(source, options);
      if (head !== undefined) await source.read(head);
      return head;
    };
    const [head] = await Promise.all([readHead(), journal.read()]);
    return { source, head };
  };
  // Watches pay even with --no-wait: a first apply takes a dozen rounds, and each would list everything again.
  const [connection, { source, head }] = await connectDuring(settings, "watch", read)
    .catch((error: unknown) => {
      throw transfers.signal.aborted ? interrupted() : error;
    })
    .finally(() => options.signal?.removeEventListener("abort", abandon));
  try {
    const parts = { settings, course: options, cluster: connection.cluster, source, journal, listener };
    const { status, ...result } = await reconcileOn(parts, head);
    const notices = await unapplied(source, settings, options, status.commit);
    return { ...result, status: { ...status, diagnostics: [...status.diagnostics, ...notices] } };
  } finally {
    await connection.close();
  }
}

/** The run itself, on parts that are open: `journal` has been read, and `head` is what `headOf` gave. */
export function reconcileOn(
  parts: Parts & { course: ReconcileOptions },
  head: string | undefined,
): Promise<Reconciled> {
  return new Run(parts).from(head);
}

function interrupted(): Failure {
  return new Failure("Interrupted before anything was applied.");
}

class Run {
  readonly #cluster: Cluster;
  readonly #journal: Journal;
  readonly #options: ReconcileOptions;
  readonly #listener: Listener;
  readonly #reconciler: Reconciler;
  readonly #startedAt: number;
  readonly #steps: Step[] = [];
  #failedBefore: ReadonlySet<string> | undefined;
  #looking: Promise<void> | undefined;

  constructor(parts: Parts & { course: ReconcileOptions }) {
    this.#cluster = parts.cluster;
    this.#journal = parts.journal;
    this.#options = parts.course;
    this.#listener = (event) => {
      if (event.type === "step") this.#steps.push(event.step);
      parts.listener(event);
    };
    this.#reconciler = new Reconciler({ ...parts, listener: this.#listener });
    this.#startedAt = parts.cluster.now();
  }

  async from(head: string | undefined): Promise<Reconciled> {
    const reconciler = this.#reconciler;
    await reconciler.meetCluster();
    await reconciler.aimAt(head);
    const quiet = await this.#passWithoutLease();
    if (quiet) return this.#result(verdictOf(quiet, this.#failedBefore ?? new Set()));

    const lease = await this.#awaitLease();
    if (!lease) return this.#result("progressing");
    let last: Pass;
    try {
      // Another writer may have come and gone since these were read.
      await Promise.all([reconciler.meetCluster(), this.#journal.read()]);
      await (this.#follows ? reconciler.follow() : reconciler.aimAt(head));
      last = await this.#converge(lease);
    } finally {
      await reconciler.resign();
    }
    return this.#result(verdictOf(last, this.#failedBefore ?? new Set()));
  }

  get #follows(): boolean {
    return this.#options.ref === undefined && this.#options.advance !== false;
  }

  get #deadline(): number {
    return this.#startedAt + (this.#options.timeout ?? defaultTimeout(this.#reconciler.target?.inForce?.desired));
  }

  get #isOver(): boolean {
    return this.#options.signal?.aborted === true || this.#cluster.now() >= this.#deadline;
  }

  /** The last pass of a run that finds nothing to write and nothing to wait for. Most scheduled runs are such. */
  async #passWithoutLease(): Promise<Pass | undefined> {
    while (this.#reconciler.target?.recorded) {
      const pass = await this.#pass();
      if (this.#reconciler.needsLease(pass)) return undefined;
      if (!pass.round?.working) return this.#isDone(pass) ? pass : undefined;
      if (this.#isOver) return pass;
      await this.#reconciler.wait(this.#deadline, this.#options.signal);
    }
    return undefined;
  }

  async #awaitLease(): Promise<Lease | undefined> {
    let holder: string | undefined;
    for (;;) {
      if (this.#options.signal?.aborted) throw interrupted();
      const lease = await this.#reconciler.lead(this.#options.signal);
      if (!("heldBy" in lease)) return lease;
      if (lease.heldBy !== holder) {
        holder = lease.heldBy;
        this.#listener({ type: "notice", message: `Waiting for the Lease, which ${holder} holds.` });
      }
      await sleep(RETRY_TIME, this.#options.signal);
      if (this.#cluster.now() >= this.#deadline) {
        await this.#pass();
        this.#listener({ type: "notice", message: `Nothing was applied: ${holder} still holds the Lease.` });
        return undefined;
      }
    }
  }

  async #converge(lease: Lease): Promise<Pass> {
    const poll = setInterval(() => this.#look().catch(() => {}), POLL_TIME);
    try {
      for (let failures = 0; ; ) {
        if (lease.lost.aborted) {
          throw new Failure("The Lease was lost, so pawl stopped writing. The next run carries on from here.");
        }
        this.#reconciler.checkBinding();
        try {
          const pass = await this.#pass();
          failures = 0;
          if (await this.#endsWith(pass)) return pass;
        } catch (error) {
          const answeredBefore = this.#failedBefore !== undefined;
          if (!(error instanceof Failure) || !answeredBefore || ++failures >= CLUSTER_TRIES || this.#isOver)
            throw error;
          this.#listener({ type: "trouble", part: "cluster", message: error.message });
          await sleep(RETRY_TIME, this.#options.signal);
        }
      }
    } finally {
      clearInterval(poll);
    }
  }

  /** No run hands a count of failed answers on, so even one that waits for nothing stays to see whether a fault lasts. */
  #isDone(pass: Pass): boolean {
    const { round } = pass;
    return isSettled(pass) || (this.#options.wait === false && !round?.working && !round?.plan.standing.inDoubt);
  }

  /** Tells whether the run ends with this pass, and otherwise waits until the next is due. */
  async #endsWith(pass: Pass): Promise<boolean> {
    const { round } = pass;
    if (!round || this.#isDone(pass)) {
      if (this.#isOver) return true;
      await this.#look();
      return this.#reconciler.target?.head === pass.target.head;
    }
    if (this.#isOver) {
      const why = this.#options.signal?.aborted ? "Interrupted" : "The timeout has passed";
      this.#listener({ type: "notice", message: `${why}, with work left. The next run carries on from here.` });
      return true;
    }
    await this.#reconciler.wait(Math.min(round.wakeAt, this.#deadline), this.#options.signal);
    return false;
  }

  /** A repository that cannot be read just now stops no rollout. */
  async #look(): Promise<void> {
    // A commit that is named stays, and what its charts look up may yet change.
    const pinned = this.#reconciler.target?.head;
    if (!this.#follows && !pinned?.isOutdated) return;
    this.#looking ??= (this.#follows ? this.#reconciler.follow() : this.#reconciler.aimAt(pinned?.commit)).finally(
      () => {
        this.#looking = undefined;
      },
    );
    try {
      await this.#looking;
    } catch (error) {
      if (!(error instanceof GitFailure || error instanceof Failure)) throw error;
      this.#listener({ type: "trouble", part: "git", message: `Not following the branch: ${messageOf(error)}` });
    }
  }

  async #pass(): Promise<Pass> {
    const pass = await this.#reconciler.pass();
    if (!pass) throw new Error("a pass was made before any commit was read");
    if (pass.round) this.#failedBefore ??= failedOperations(pass.round.observed);
    return pass;
  }

  #result(verdict: Verdict): Reconciled {
    const status = this.#reconciler.status();
    if (!status) throw new Error("a run ended before its first pass");
    return {
      verdict,
      exitCode: EXIT_CODES[verdict],
      status,
      statusRefused: this.#journal.isRefused,
      steps: this.#steps,
    };
  }
}
