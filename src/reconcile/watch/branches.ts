import { Failure } from "../../api/failure.ts";
import { GitFailure, type Repository } from "../../git/index.ts";
import { readStatusBranch, type Status, statusOf } from "../../status/index.ts";
import type { BranchSight } from "../../ui/feed.ts";

/** Reads the status branches of every `--name` in a repository. It parses a branch again only once that has moved. */
export class StatusBranches {
  readonly #repository: Repository;
  readonly #named: string | undefined;
  readonly #known = new Map<string, { readonly commit: string; readonly sight: BranchSight }>();

  /** `named` is a status branch that may be called anything. */
  constructor(repository: Repository, named?: string) {
    this.#repository = repository;
    this.#named = named;
  }

  async read(): Promise<readonly BranchSight[]> {
    const all = await this.#repository.branches();
    const names = all.filter((branch) => /^pawl-status(-|$)/.test(branch) || branch === this.#named).sort();
    return (await Promise.all(names.map((branch) => this.#readOne(branch)))).flat();
  }

  async log(branch: string, limit: number) {
    const commit = this.#known.get(branch)?.commit;
    return commit === undefined ? [] : this.#repository.branchLog(branch, commit, limit);
  }

  async #readOne(branch: string): Promise<readonly BranchSight[]> {
    const read = await this.#repository.readBranch(branch);
    if (!read) return [];
    const known = this.#known.get(branch);
    const parsed = known?.commit === read.commit ? known.sight : sightOf(branch, read.files);
    const tip = parsed.status && (await followedTip(this.#repository, parsed.status));
    const sight = parsed.tip === tip ? parsed : { ...parsed, tip };
    this.#known.set(branch, { commit: read.commit, sight });
    return [sight];
  }
}

/** One branch that is damaged, or newer than this pawl, must not hide the others. */
function sightOf(branch: string, files: ReadonlyMap<string, string>): BranchSight {
  try {
    const parsed = readStatusBranch(files);
    const objects = Object.keys(parsed.snapshot.value?.view.objects.inventory?.objects ?? {});
    return { branch, status: statusOf(parsed), history: parsed.history.value?.operations ?? [], objects };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { branch, problem: error.message, history: [], objects: [] };
  }
}

/** The tip of the branch that a status is about, if it says which that is, and the tip is not behind the status. */
export async function followedTip(repository: Repository, { flags, commit }: Status): Promise<string | undefined> {
  try {
    const tip = flags?.branch === undefined ? undefined : await repository.tip(flags.branch);
    // A checkout's own branch may simply be out of date.
    const lags = tip !== undefined && repository.checkout && (await repository.relation(tip, commit)) !== "newer";
    return lags ? undefined : tip;
  } catch (error) {
    if (error instanceof GitFailure && error.problem === "no-ref") return undefined;
    throw error;
  }
}
