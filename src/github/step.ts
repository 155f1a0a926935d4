import { messageOf } from "../api/failure.ts";
import { maskCredentials } from "../git/index.ts";
import { blocks, fenced } from "../status/markdown.ts";
import type { GitHubClient } from "./client.ts";
import type { Inputs } from "./inputs.ts";
import type { Job } from "./job.ts";
import type { Runner } from "./runner.ts";

/** What each mode of the action works with. */
export interface Step {
  readonly job: Job;
  readonly inputs: Inputs;
  readonly runner: Runner;
  readonly client: GitHubClient;
  /** The runner empties it after the job. */
  readonly temporary: string;
}

const LONGEST_REASON = 4000;

export function reasonOf(error: unknown): string {
  return maskCredentials(messageOf(error)).slice(0, LONGEST_REASON);
}

export function failureMarkdown(heading: string, error: unknown): string {
  return `${blocks(`## ❌ ${heading}`, fenced("text", reasonOf(error).split("\n")))}\n`;
}

/** A workflow that is triggered by one branch and follows another would otherwise do nothing, in silence. */
export function warnUnlessFollowed({ job, inputs, runner }: Step, branch: string | undefined, what: string): void {
  const followed = inputs.settings.branch ?? job.defaultBranch;
  if (branch === undefined || followed === undefined || branch === followed || inputs.course.ref !== undefined) return;
  runner.say("warning", `${what} ${branch}, but pawl follows ${followed}. Set the input "branch" if that is wrong.`);
}
