import { Failure } from "../../api/failure.ts";
import { sameJson } from "../../api/json.ts";
import { type Commit, GitFailure } from "../../git/index.ts";
import type { Manifests } from "../../manifest/index.ts";
import { commandLine } from "../../status/commands.ts";
import { formatTime } from "../../status/document.ts";
import type { Cause, CommitEntry, Subject } from "../../status/index.ts";
import { shortCommit } from "../../status/wording.ts";
import type { Source } from "../commits/source.ts";
import { changesBetween, type Declaration, declarationOf } from "./changes.ts";

const COMMITS_SEARCHED = 1000;
/** Each is loaded whole, which may mean a run of kustomize or Helm. */
const COMMITS_LOADED = 40;
const CHANGES_KEPT = 10;

/** What an invalid commit changed shows only in the next valid one, so `commits` has them together, oldest first. */
interface Change {
  readonly commits: readonly Commit[];
  readonly declared: Declaration | undefined;
}

/**
 * Finds the commits that have changed something. It loads each commit once, however many things it is asked about. It
 * has no answer where git has none, or where the earlier commit is not among the latest first parents of the later.
 */
export class Blame {
  readonly #source: Source;
  readonly #lines = new Map<string, Promise<readonly Commit[] | undefined>>();
  readonly #loaded = new Map<string, Promise<Manifests | undefined>>();

  constructor(source: Source) {
    this.#source = source;
  }

  causeOf(subject: Subject, lastGood: string, head: string): Promise<Cause | undefined> {
    return this.#along(lastGood, head, async (line) => {
      const { first, latest, culprits } = await this.#search(subject, lastGood, line);
      return {
        commits: culprits.map(entryOf),
        changes: first && latest ? changesBetween(first, latest).slice(0, CHANGES_KEPT) : [],
        heal: first && culprits.length > 0 ? revertCommand(culprits) : undefined,
      };
    });
  }

  /** Even a single commit is looked at, since what a chart looks up may have changed at the same time. */
  commitsOf(subject: Subject, since: string, head: string): Promise<readonly CommitEntry[] | undefined> {
    return this.#along(since, head, async (line) => (await this.#search(subject, since, line)).culprits.map(entryOf));
  }

  async #along<T>(since: string, head: string, ask: (line: readonly Commit[]) => Promise<T>): Promise<T | undefined> {
    const found = this.#lines.get(since + head) ?? this.#firstParents(since, head);
    this.#lines.set(since + head, found);
    try {
      const line = await found;
      return line && (await ask(line));
    } catch (error) {
      if (error instanceof GitFailure || error instanceof Failure) return undefined;
      throw error;
    }
  }

  /** Oldest first, without `since`. */
  async #firstParents(since: string, head: string): Promise<readonly Commit[] | undefined> {
    const line: Commit[] = [];
    // This fetches them in bulk, and has no more than `head` after a force-push.
    const between = new Map((await this.#source.repository.commitsSince(since, head)).map((one) => [one.id, one]));
    for (let id: string | undefined = head; id !== since; id = line.at(-1)?.parents[0]) {
      const commit = between.get(id ?? "");
      if (!commit || line.length === COMMITS_SEARCHED) return undefined;
      line.push(commit);
    }
    return line.reverse();
  }

  /** The culprits are newest first. */
  async #search(subject: Subject, since: string, line: readonly Commit[]) {
    const good = await this.#manifestsAt(since);
    if (!good) throw new Failure(`${since} is no longer valid`);
    const first = declarationOf(good, subject);
    const last = await this.#lastValid(subject, line);
    const changes = last ? await this.#bisect(subject, first, last) : [];
    // A change that has been taken back is no cause.
    const standing = changes.slice(changes.findLastIndex(({ declared }) => sameJson(declared, first)) + 1);
    return {
      first,
      latest: last ? last.declared : first,
      culprits: standing.flatMap(({ commits }) => commits).reverse(),
    };
  }

  /** Takes a stretch of commits apart into those that changed the subject. In a large repository, most did not. */
  async #bisect(subject: Subject, before: Declaration | undefined, whole: Change): Promise<readonly Change[]> {
    const { commits, declared } = whole;
    if (sameJson(before, declared)) return [];
    const head =
      (await this.#lastValid(subject, commits.slice(0, commits.length >> 1))) ??
      (await this.#lastValid(subject, commits.slice(0, -1)));
    if (!head) return [whole];
    const tail = { commits: commits.slice(head.commits.length), declared };
    return [...(await this.#bisect(subject, before, head)), ...(await this.#bisect(subject, head.declared, tail))];
  }

  /** The commits up to the last that is valid, and what that says of the subject. */
  async #lastValid(subject: Subject, commits: readonly Commit[]): Promise<Change | undefined> {
    for (const [index, { id }] of [...commits.entries()].reverse()) {
      const manifests = await this.#manifestsAt(id);
      if (manifests) return { commits: commits.slice(0, index + 1), declared: declarationOf(manifests, subject) };
    }
    return undefined;
  }

  #manifestsAt(commit: string): Promise<Manifests | undefined> {
    if (!this.#loaded.has(commit) && this.#loaded.size === COMMITS_LOADED)
      throw new Failure("too many commits to load");
    const loaded = this.#loaded.get(commit) ?? this.#source.past(commit).then(({ manifests }) => manifests);
    this.#loaded.set(commit, loaded);
    return loaded;
  }
}

function entryOf({ id, message, author, time }: Commit): CommitEntry {
  return { id, subject: message.split(/\r?\n/, 1)[0] ?? "", author, at: formatTime(time) };
}

function revertCommand(commits: readonly Commit[]): string {
  const mainline = commits.some(({ parents }) => parents.length > 1) ? ["-m", "1"] : [];
  return `${commandLine(["git", "revert", "--no-edit", ...mainline, ...commits.map(({ id }) => shortCommit(id))])} && git push`;
}
