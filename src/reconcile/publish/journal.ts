import { isAbsolute } from "node:path";
import type { Step } from "../../api/action.ts";
import type { ClusterIdentity } from "../../api/cluster.ts";
import { messageOf } from "../../api/failure.ts";
import { canonicalJson } from "../../api/json.ts";
import { NO_WITNESS, type Witness } from "../../api/observed.ts";
import type { Drift } from "../../api/plan.ts";
import { type Files, GitFailure, type Repository, sameFiles } from "../../git/index.ts";
import {
  checkBinding,
  EMPTY_BRANCH,
  type LastPass,
  nextStatus,
  type Rollout,
  readStatusBranch,
  type Status,
  type StatusBranch,
  type StatusInput,
  type TakenStep,
  witnessOf,
} from "../../status/index.ts";
import { followRollouts } from "../../status/rollouts.ts";
import { statusBranchOf } from "../commits/status-branch.ts";
import type { Listener } from "../events.ts";
import type { Settings } from "../settings.ts";
import { Pace } from "./pace.ts";

/** Changes within this time share a commit. */
const GATHER_TIME = 3000;
const RETRY_TIME = 15_000;
/** How long a first answer of a hook is awaited. One that hangs must not keep the other Workloads' news back. */
const ASKING_TIME = 30_000;
/** What is kept of the steps while the branch cannot be pushed. */
const MOST_STEPS = 5000;
const MOST_COMMITS = 20;

export type Entry = Omit<StatusInput, "drift" | "steps" | "earlier">;

/** The status branch as one writer sees it: what it remembers, and what is yet to be pushed to it. */
export class Journal {
  readonly #repository: Repository;
  readonly #settings: Settings;
  readonly #listener: Listener;
  readonly #pace = new Pace();
  #rebind: boolean;
  #branch: StatusBranch | undefined;
  #parsed: { readonly files: Files; readonly branch: StatusBranch } | undefined;
  #witness: Witness = { ...NO_WITNESS, unreadable: "the status branch has not been read yet" };
  #entry: Entry | undefined;
  #steps: TakenStep[] = [];
  /** Of each commit that has been in force under the Lease since the last push. */
  #passes: readonly LastPass[] = [];
  #drift = new Map<string, Drift>();
  #timer: NodeJS.Timeout | undefined;
  #turns: Promise<unknown> = Promise.resolve();
  #failure: string | undefined;
  #refused = false;
  #askingSince: number | undefined;

  constructor(repository: Repository, settings: Settings, rebind: boolean, listener: Listener) {
    this.#repository = repository;
    this.#settings = settings;
    this.#rebind = rebind;
    this.#listener = listener;
  }

  get witness(): Witness {
    return this.#witness;
  }

  /** What the branch said when it was last read or written. */
  get published(): Status | undefined {
    return this.#branch?.status.value;
  }

  /** The last push was turned down, and not just lost. */
  get isRefused(): boolean {
    return this.#failure !== undefined && this.#refused;
  }

  get isRead(): boolean {
    return this.#branch !== undefined;
  }

  read(): Promise<void> {
    return this.#inTurn(async () => {
      const read = await this.#repository.readBranch(statusBranchOf(this.#settings));
      this.#keep(this.#parse(read?.files));
    });
  }

  /** Throws if the branch, as last read, belongs to another cluster or name. */
  checkBinding(cluster: ClusterIdentity, branch = this.#branch): void {
    if (branch && !this.#rebind) checkBinding(branch, { cluster, name: this.#settings.name });
  }

  noteStep(step: Step, at: number): void {
    if (this.#steps.length < MOST_STEPS) this.#steps.push({ ...step, at, commit: this.#passes.at(-1)?.commit });
  }

  /** Without the Lease, what a pass saw is no part of the history, which another writer keeps. */
  note(entry: Entry, leads: boolean): void {
    this.#entry = entry;
    const { now, standing, upheld: commit = entry.commit } = entry;
    const earlier = this.#passes.at(-1)?.commit === commit ? this.#passes.slice(0, -1) : this.#passes;
    if (!leads) this.#passes = [];
    else if (standing) this.#passes = [...earlier, { now, commit, workloads: standing.workloads }].slice(-MOST_COMMITS);
    this.#askingSince = entry.standing?.asking ? (this.#askingSince ?? Date.now()) : undefined;
    for (const drift of entry.standing?.drift ?? []) this.#drift.set(canonicalJson(drift), drift);
  }

  /** The status as it stands, and whether the branch says something else. Undefined before the first note. */
  current(): { readonly status: Status; readonly unpublished: boolean } | undefined {
    const input = this.#input();
    if (!input) return undefined;
    const { status, change } = nextStatus(this.#branch ?? EMPTY_BRANCH, input);
    const unpublished = change !== undefined;
    if (this.#failure === undefined) return { status, unpublished };
    const warning = { severity: "warning", code: "StatusNotPushed", message: this.#failure } as const;
    return { status: { ...status, diagnostics: [...status.diagnostics, warning] }, unpublished };
  }

  /** As `current` has them, at less cost. */
  rollouts(): readonly Rollout[] {
    const input = this.#input();
    return input ? followRollouts(this.published, input).rollouts : [];
  }

  /** Publishes in the background, and goes on trying for as long as the Lease is held. */
  publishSoon(lost: AbortSignal): void {
    this.#timer ??= setTimeout(
      () => {
        if (this.#isEarly()) {
          this.#timer = undefined;
          if (!lost.aborted) this.publishSoon(lost);
          return;
        }
        const entry = this.#entry;
        void this.#publish(lost).then(() => {
          this.#timer = undefined;
          if (!lost.aborted && (this.#failure !== undefined || this.#entry !== entry)) this.publishSoon(lost);
        });
      },
      this.#failure === undefined ? GATHER_TIME : RETRY_TIME,
    ).unref();
  }

  #isEarly(): boolean {
    // A process that has just started knows no answers yet, and that is no news of the cluster.
    const asking = this.#askingSince !== undefined && Date.now() - this.#askingSince < ASKING_TIME;
    return (asking && this.#steps.length === 0) || !this.#pace.allows(Date.now());
  }

  /** Publishes now. A failure is told to the listener, and is not thrown. */
  async flush(lost: AbortSignal): Promise<void> {
    clearTimeout(this.#timer);
    await this.#publish(lost);
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #publish(lost: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      const input = this.#input();
      if (!input || lost.aborted) return;
      const drift = [...this.#drift.keys()];
      try {
        const due = !this.#branch || nextStatus(this.#branch, input).change;
        if (due && !(await this.#push(input, lost))) return;
        this.#steps = this.#steps.slice(input.steps.length);
        this.#passes = this.#passes.filter((pass) => !input.earlier?.includes(pass));
        for (const key of drift) this.#drift.delete(key);
        this.#failure = undefined;
      } catch (error) {
        this.#refused = error instanceof GitFailure && (error.problem === "rejected" || error.problem === "denied");
        this.#failure = `The status was not pushed to ${statusBranchOf(this.#settings)}: ${messageOf(error)}`;
        this.#listener({ type: "trouble", part: "status", message: this.#failure });
      }
    });
  }

  /** False if it was called off. */
  async #push(input: StatusInput, lost: AbortSignal): Promise<boolean> {
    const name = statusBranchOf(this.#settings);
    let files: Files | undefined;
    let calledOff = false;
    const { commit, changed } = await this.#repository.updateBranch(name, async (current) => {
      files = current;
      const branch = this.#parse(current);
      this.checkBinding(input.cluster, branch);
      const { change } = nextStatus(branch, input);
      calledOff = lost.aborted;
      if (!change || calledOff) return undefined;
      const next = new Map([...current, ...change.write]);
      for (const path of change.remove) next.delete(path);
      files = next;
      return { files, message: change.message };
    });
    this.#keep(this.#parse(files));
    if (calledOff) return false;
    // Once taken over, the branch is guarded again: two daemons with --rebind must not take it in turns.
    this.#rebind = false;
    if (changed && !isAbsolute(this.#repository.location)) this.#pace.note(Date.now());
    if (changed && commit) this.#listener({ type: "published", branch: name, commit });
    return true;
  }

  /** The branch is read before each push, and is nearly always as it was left. */
  #parse(files: Files = new Map()): StatusBranch {
    if (!this.#parsed || !sameFiles(this.#parsed.files, files))
      this.#parsed = { files, branch: readStatusBranch(files) };
    return this.#parsed.branch;
  }

  #input(): StatusInput | undefined {
    const [drift, steps, earlier] = [[...this.#drift.values()], [...this.#steps], this.#passes.slice(0, -1)];
    return this.#entry && { ...this.#entry, drift, steps, earlier };
  }

  #keep(branch: StatusBranch): void {
    this.#branch = branch;
    this.#witness = witnessOf(branch);
  }

  /** A read that overlapped a push could put an older branch in place of the newer. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turns.then(work);
    this.#turns = done.catch(() => {});
    return done;
  }
}
