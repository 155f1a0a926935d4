import type { Diagnostic } from "../../api/diagnostic.ts";
import { editsSince, GitFailure } from "../../git/index.ts";
import { listOf } from "../../status/plain-text.ts";
import { branchAhead, shortCommit } from "../../status/wording.ts";
import type { Course } from "../commits/follower.ts";
import type { Source } from "../commits/source.ts";
import type { Settings } from "../settings.ts";

/** What its user may think that a run has applied, and it has not. That is news to this user only, and is not pushed. */
export async function unapplied(
  source: Source,
  { env }: Settings,
  course: Course,
  commit: string,
): Promise<readonly Diagnostic[]> {
  const root = source.repository.checkout?.root;
  try {
    if (course.advance === false) return branchAhead(commit, await source.tip());
    const edits =
      root === undefined || course.ref !== undefined ? [] : await editsSince(root, commit, source.path, env);
    if (edits.length === 0) return [];
    const message = `The work tree differs from ${shortCommit(commit)} in ${listOf(edits, 5)}. pawl applies only what is committed to ${source.branch}`;
    return [{ severity: "notice", code: "EditsNotApplied", message }];
  } catch (error) {
    if (error instanceof GitFailure) return [];
    throw error;
  }
}
