import { sameJson } from "../../api/json.ts";
import type { Commit } from "../../git/index.ts";
import type { Manifests } from "../../manifest/index.ts";
import { commandLine } from "../../status/commands.ts";
import type { Cause, Subject } from "../../status/index.ts";
import { shortCommit } from "../../status/wording.ts";
import type { Source } from "../commits/source.ts";
import { changesBetween, type Declaration, declarationOf } from "./changes.ts";

/** Each is loaded whole, which may mean a run of kustomize or Helm. */
const COMMITS_SEARCHED = 30;
const CHANGES_KEPT = 10;

/** Finds the commits that have changed something. It loads each commit once, however many things it is asked about. */
export class Blame {
  readonly #source: Source;
  readonly #loaded = new Map<string, Promise<Manifests | undefined>>();

  constructor(source: Source) {
    this.#source = source;
  }

  /** Undefined if `lastGood` is not among the latest first parents of `head`. */
  async causeOf(subject: Subject, lastGood: string, head: string): Promise<Cause | undefined> {
    const line = await this.#firstParents(head, lastGood);
    const good = line && (await this.#manifestsAt(lastGood));
    if (!line || !good) return undefined;
    const first = declarationOf(good, subject);
    const culprits: Commit[] = [];
    let latest: Declaration | undefined = first;
    // What an invalid commit changed shows only in the next valid one, so they are taken back together.
    let unjudged: Commit[] = [];
    for (const commit of line.toReversed()) {
      unjudged.push(commit);
      const manifests = await this.#manifestsAt(commit.id);
      if (!manifests) continue;
      const declared = declarationOf(manifests, subject);
      if (!sameJson(declared, latest)) culprits.push(...unjudged);
      // A change that has been taken back is no cause.
      if (sameJson(declared, first)) culprits.length = 0;
      [latest, unjudged] = [declared, []];
    }
    culprits.reverse();
    return {
      commits: culprits.map(({ id, message, author }) => ({ id, subject: message.split(/\r?\n/, 1)[0] ?? "", author })),
      changes: first && latest ? changesBetween(first, latest).slice(0, CHANGES_KEPT) : [],
      heal: first && culprits.length > 0 ? revertCommand(culprits) : undefined,
    };
  }

  async #firstParents(head: string, stop: string): Promise<readonly Commit[] | undefined> {
    const line: Commit[] = [];
    for (let id: string | undefined = head; id !== stop; id = line.at(-1)?.parents[0]) {
      const commit = id === undefined || line.length === COMMITS_SEARCHED ? undefined : await this.#source.find(id);
      if (!commit) return undefined;
      line.push(commit);
    }
    return line;
  }

  #manifestsAt(commit: string): Promise<Manifests | undefined> {
    const loaded = this.#loaded.get(commit) ?? this.#source.past(commit).then(({ manifests }) => manifests);
    this.#loaded.set(commit, loaded);
    return loaded;
  }
}

function revertCommand(commits: readonly Commit[]): string {
  const mainline = commits.some(({ parents }) => parents.length > 1) ? ["-m", "1"] : [];
  return `${commandLine(["git", "revert", "--no-edit", ...mainline, ...commits.map(({ id }) => shortCommit(id))])} && git push`;
}
