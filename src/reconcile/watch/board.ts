import { messageOf } from "../../api/failure.ts";
import { sameJson } from "../../api/json.ts";
import { GitFailure, type Repository } from "../../git/index.ts";
import type { Status } from "../../status/index.ts";
import type { BranchSight, Feed, LogEntry, Sight } from "../../ui/feed.ts";
import { StatusBranches } from "./branches.ts";

const LOG_LENGTH = 200;
/** A repository that has left this many polls unanswered is reported. */
const POLLS_MISSED = 3;
const LEAST_PATIENCE = 30_000;

export interface BoardOptions {
  readonly poll: number;
  readonly statusBranch?: string;
  readonly forge?: string;
  /** By status branch: what a reconciler in this process knows and may not have pushed yet. */
  readonly live?: () => ReadonlyMap<string, Status>;
}

/** Feeds the page. It asks git only while someone is looking, and goes on showing the last answer while git is away. */
export class Board implements Feed {
  readonly #repository: Repository;
  readonly #branches: StatusBranches;
  readonly #options: BoardOptions;
  #read: readonly BranchSight[] = [];
  #shown: readonly BranchSight[] = [];
  #readAt: number | undefined;
  #triedAt = Number.NEGATIVE_INFINITY;
  #problem: string | undefined;
  #reading: Promise<void> | undefined;

  constructor(repository: Repository, options: BoardOptions) {
    this.#repository = repository;
    this.#branches = new StatusBranches(repository, options.statusBranch);
    this.#options = options;
  }

  /** Throws what git does, so that a wrong `--repo` is told at the start. */
  async refresh(): Promise<void> {
    this.#triedAt = Date.now();
    this.#read = await this.#branches.read();
    // A slow answer tells how things stood when it was asked for.
    [this.#readAt, this.#problem] = [this.#triedAt, undefined];
  }

  async sight(): Promise<Sight> {
    const { poll, forge, live } = this.#options;
    if (Date.now() - this.#triedAt >= poll) {
      this.#reading ??= this.refresh()
        .catch((error: unknown) => {
          this.#problem = error instanceof GitFailure ? error.message : `Unexpected error: ${messageOf(error)}`;
        })
        .finally(() => {
          this.#reading = undefined;
        });
    }
    const statuses = live?.() ?? new Map<string, Status>();
    if (this.#readAt === undefined && this.#problem === undefined && statuses.size === 0) await this.#reading;
    const branches = withLive(this.#read, statuses);
    if (!sameJson(branches, this.#shown)) this.#shown = branches;
    const overdue = Date.now() - (this.#readAt ?? this.#triedAt) > Math.max(POLLS_MISSED * poll, LEAST_PATIENCE);
    const repository = this.#repository.location;
    return { repository, forge, readAt: this.#readAt, problem: this.#problem, overdue, branches: this.#shown };
  }

  log(branch: string): Promise<readonly LogEntry[]> {
    return this.#branches.log(branch, LOG_LENGTH);
  }
}

function withLive(read: readonly BranchSight[], statuses: ReadonlyMap<string, Status>): readonly BranchSight[] {
  const all = new Map(read.map((sight) => [sight.branch, sight]));
  for (const [branch, status] of statuses) {
    const { history = [], objects = [], status: pushed } = all.get(branch) ?? {};
    // The timeline is read again when a branch changes, so a push has to count as a change.
    all.set(branch, { branch, status, history, objects, live: true, pushedAt: pushed?.changedAt });
  }
  return [...all.values()];
}
