import { GitFailure } from "./failure.ts";
import type { Server } from "./server.ts";

export interface BranchHead {
  /** The commit to read and to build on. */
  readonly commit?: string;
  /** What the branch's own ref holds, and a push replaces. It differs only in a checkout that lags its origin. */
  readonly stored?: string;
}

/** The names in a repository. Undefined means that it answered, and has no such name. */
export interface Refs {
  /** The branch that the repository itself calls its default, if that branch exists. */
  defaultBranch(): Promise<string | undefined>;
  branches(): Promise<readonly string[]>;
  tip(branch: string): Promise<string | undefined>;
  /** For a branch that pawl writes. */
  head(branch: string): Promise<BranchHead>;
  resolve(ref: string): Promise<string | undefined>;
  /** Only where git is at hand, which tells this with no history fetched. False may also mean that it cannot tell. */
  descends?(commit: string, ancestor: string): Promise<boolean>;
}

const HEADS = "refs/heads/";

/** Refuses what `git check-ref-format` refuses. */
export function checkRefName(name: string): void {
  if (/^$|^[-/]|^@$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[/.]$/u.test(name)) {
    throw new GitFailure("no-ref", `${JSON.stringify(name)} is not a valid name for a branch or tag`);
  }
}

export function serverRefs(server: Server): Refs {
  const find = async (name: string) => (await server.refs(name)).find((ref) => ref.name === name);
  const commitAt = async (name: string) => {
    const found = await find(name);
    return found?.peeled ?? found?.id;
  };

  return {
    async defaultBranch() {
      const target = (await find("HEAD"))?.target;
      return target?.startsWith(HEADS) ? target.slice(HEADS.length) : undefined;
    },
    branches: async () => (await server.refs(HEADS)).map(({ name }) => name.slice(HEADS.length)),
    tip: (branch) => commitAt(HEADS + branch),
    async head(branch) {
      const commit = await commitAt(HEADS + branch);
      return { commit, stored: commit };
    },
    async resolve(ref) {
      checkRefName(ref);
      if (ref === "HEAD" || ref.startsWith("refs/")) return commitAt(ref);
      const [branch, tag] = await Promise.all([commitAt(HEADS + ref), commitAt(`refs/tags/${ref}`)]);
      return unambiguous(ref, branch, tag);
    },
  };
}

export function unambiguous(ref: string, branch: string | undefined, tag: string | undefined): string | undefined {
  if (branch === undefined || tag === undefined || branch === tag) return branch ?? tag;
  throw new GitFailure("no-ref", `"${ref}" is both a branch and a tag: write refs/heads/${ref} or refs/tags/${ref}`);
}
