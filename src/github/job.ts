import { readFile } from "node:fs/promises";
import { Failure, messageOf } from "../api/failure.ts";
import { type Json, numberAt, stringAt } from "../api/json.ts";
import type { Environment } from "../git/index.ts";

export interface PullRequest {
  readonly number: number;
  readonly head: string;
  /** The name of the branch that it is to be merged into. */
  readonly base: string;
  /** The head, or GitHub's trial merge of it, which has followed renames. */
  readonly proposed: string;
}

/** What the runner says about the job that pawl runs in. */
export interface Job {
  readonly event: string;
  /** `owner/name`. */
  readonly repository: string;
  readonly repositoryUrl: string;
  readonly apiUrl: string;
  readonly runUrl: string | undefined;
  readonly defaultBranch: string | undefined;
  readonly pushedBranch: string | undefined;
  /** The commit that a merge queue is trying, and the ref of the branch that it is for. */
  readonly queued: { readonly head?: string; readonly base?: string };
  readonly pullRequest: PullRequest | undefined;
}

export async function readJob(env: Environment): Promise<Job> {
  const { GITHUB_EVENT_NAME: event, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  if (!event || !repository) {
    throw new Failure("This is the GitHub Action's entry point, and no workflow is running. Use plan or reconcile.");
  }
  const payload = await readPayload(env.GITHUB_EVENT_PATH);
  const repositoryUrl = `${(env.GITHUB_SERVER_URL || "https://github.com").replace(/\/+$/, "")}/${repository}`;
  return {
    event,
    repository,
    repositoryUrl,
    apiUrl: (env.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, ""),
    runUrl: run ? `${repositoryUrl}/actions/runs/${run}` : undefined,
    defaultBranch: stringAt(payload, "repository", "default_branch"),
    pushedBranch: event === "push" ? /^refs\/heads\/(.+)/.exec(env.GITHUB_REF ?? "")?.[1] : undefined,
    queued: { head: stringAt(payload, "merge_group", "head_sha"), base: stringAt(payload, "merge_group", "base_ref") },
    pullRequest: event.startsWith("pull_request") ? pullRequestOf(payload, env) : undefined,
  };
}

async function readPayload(path: string | undefined): Promise<Json> {
  try {
    return path ? JSON.parse(await readFile(path, "utf8")) : {};
  } catch (cause) {
    throw new Failure(`The workflow's event cannot be read: ${messageOf(cause)}`, { cause });
  }
}

function pullRequestOf(payload: Json, env: Environment): PullRequest {
  const number = numberAt(payload, "pull_request", "number") ?? numberAt(payload, "number");
  const head = stringAt(payload, "pull_request", "head", "sha");
  const base = stringAt(payload, "pull_request", "base", "ref");
  if (number === undefined || head === undefined || base === undefined) {
    throw new Failure("The workflow's event lacks the pull request's number, head commit or base branch.");
  }
  const merged = env.GITHUB_REF === `refs/pull/${number}/merge` ? env.GITHUB_SHA : undefined;
  return { number, head, base, proposed: merged || head };
}
