import { runProgram } from "./program.ts";
import type { Environment } from "./repository.ts";

/** The files under `path` in which a checkout's work tree differs from a commit, new ones included. */
export async function editsSince(
  root: string,
  commit: string,
  path: string,
  env: Environment = process.env,
): Promise<readonly string[]> {
  const git = ["git", "-C", root, "--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor=false"] as const;
  const diff = [...git, "diff", "-z", "--name-only", "--no-renames"] as const;
  // In one step, from the commit to the work tree, git 2.39 takes seconds over 100,000 files outside the path.
  const listings = await Promise.all([
    runProgram([...diff, "--cached", commit, "--", path], { env }),
    runProgram([...diff, "--", path], { env }),
    runProgram([...git, "ls-files", "-z", "--others", "--exclude-standard", "--", path], { env }),
  ]);
  return [...new Set(listings.flatMap(({ stdout }) => stdout.toString().split("\0").slice(0, -1)))];
}
