import { GitFailure, quoteOutput } from "./failure.ts";
import { type ProgramContext, runProgram } from "./program.ts";
import { localTransport } from "./program-transport.ts";
import { type Refs, unambiguous } from "./refs.ts";
import type { Repository } from "./repository.ts";
import type { Transport } from "./transport.ts";

const LOCAL = "refs/heads/";
const ORIGIN = "refs/remotes/origin/";

export async function openLocal(
  path: string,
  context: ProgramContext,
): Promise<{ transport: Transport; refs: Refs; checkout: Repository["checkout"]; origin: string }> {
  const query = ["rev-parse", "--absolute-git-dir", "--show-object-format", "--is-inside-work-tree"];
  const [found, place, remote] = await Promise.all([
    runProgram(["git", "-C", path, ...query], context),
    runProgram(["git", "-C", path, "rev-parse", "--show-toplevel", "--show-prefix"], context),
    runProgram(["git", "-C", path, "config", "remote.origin.url"], context),
  ]);
  const [gitDirectory, format, inWorkTree] = found.stdout.toString().split("\n");
  if (!found.ok || gitDirectory === undefined) {
    const plain = /not a git repository|No such file|Not a directory/.test(found.stderr);
    const reason = plain ? "give the path or URL of one with --repo" : quoteOutput(found.stderr);
    throw new GitFailure("no-repository", `no git repository at ${path}: ${reason}`);
  }
  if (format === "sha256") {
    throw new GitFailure("unsupported", `${path} uses SHA-256 object ids; pawl reads SHA-1 repositories only`);
  }
  const [root = path, prefix = ""] = place.stdout.toString().split("\n");
  return {
    transport: localTransport(path, gitDirectory, context),
    refs: localRefs(path, gitDirectory, context),
    origin: (inWorkTree === "true" && remote.stdout.toString().trim()) || gitDirectory,
    checkout: inWorkTree === "true" ? { root, folder: prefix.replace(/\/$/, "") } : undefined,
  };
}

/** A checkout's own branches come first, then what it last fetched from `origin`. Nothing here uses the network. */
function localRefs(path: string, gitDirectory: string, context: ProgramContext): Refs {
  const run = (...args: string[]) => runProgram(["git", "--git-dir", gitDirectory, ...args], context);
  const ask = async (...args: string[]) => {
    const { ok, stdout } = await run(...args);
    return ok ? stdout.toString().trim() : undefined;
  };
  const list = async (...patterns: string[]) => {
    const { ok, stdout, stderr } = await run("for-each-ref", "--format=%(refname) %(objectname)", ...patterns);
    // Git only warns about a broken ref, and lists the others.
    if (!ok || /broken ref/.test(stderr)) {
      throw new GitFailure("damaged", `cannot read the branches of ${path}: ${quoteOutput(stderr)}`);
    }
    const lines = stdout.toString().split("\n").filter(Boolean);
    return new Map(lines.map((line) => [line.slice(0, -41), line.slice(-40)]));
  };
  const both = async (branch: string) => {
    const refs = await list(LOCAL + branch, ORIGIN + branch);
    return { own: refs.get(LOCAL + branch), origins: refs.get(ORIGIN + branch) };
  };
  const descends = async (commit: string, ancestor: string) =>
    (await run("merge-base", "--is-ancestor", ancestor, commit)).ok;
  const commitOf = (ref: string) => ask("rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`);

  return {
    async defaultBranch() {
      // A clone's HEAD is whatever its user works on, which should not reach a cluster unasked.
      for (const [head, prefix] of [
        [`${ORIGIN}HEAD`, ORIGIN],
        ["HEAD", LOCAL],
      ] as const) {
        const target = await ask("rev-parse", "--quiet", "--verify", "--symbolic-full-name", head);
        if (target?.startsWith(prefix)) return target.slice(prefix.length);
      }
      return undefined;
    },
    async branches() {
      const names = [...(await list(LOCAL, ORIGIN)).keys()].map((ref) => ref.replace(LOCAL, "").replace(ORIGIN, ""));
      return [...new Set(names)].filter((name) => name !== "HEAD");
    },
    async tip(branch) {
      const { own, origins } = await both(branch);
      return own ?? origins;
    },
    async head(branch) {
      const { own, origins } = await both(branch);
      if (own === undefined || origins === undefined) return { commit: own ?? origins, stored: own };
      return { commit: (await descends(origins, own)) ? origins : own, stored: own };
    },
    descends,
    async resolve(ref) {
      const [branch, tag] = await Promise.all([commitOf(LOCAL + ref), commitOf(`refs/tags/${ref}`)]);
      return unambiguous(ref, branch, tag) ?? (await commitOf(ref)) ?? commitOf(ORIGIN + ref);
    },
  };
}
