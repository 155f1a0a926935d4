import { keyOf } from "../api/names.ts";
import type { CommitEntry, Rollout, Status } from "./document.ts";
import { listOf } from "./plain-text.ts";
import { readableTime, shortCommit } from "./wording.ts";

/** By Workload key. */
export function latestRollouts({ rollouts = [] }: Pick<Status, "rollouts">): ReadonlyMap<string, Rollout> {
  return new Map(rollouts.map((rollout) => [keyOf(rollout), rollout]));
}

export function describeCommit({ id, subject, author, at }: CommitEntry): string {
  return `${shortCommit(id)} ${subject} (${author})${at ? ` of ${readableTime(at)}` : ""}`;
}

/** What stands in place of its commits, where none is to be credited. */
export function uncredited({ commit, since, commits }: Rollout): string | undefined {
  if (since === undefined) return `first seen at ${shortCommit(commit)}`;
  if (!commits) return `a commit in ${shortCommit(since)}..${shortCommit(commit)}`;
  return commits.length === 0 ? "a change outside git" : undefined;
}

export function describeOrigin(rollout: Rollout): string {
  return uncredited(rollout) ?? listOf(rollout.commits?.map(describeCommit) ?? [], 3);
}

/** The same for a cell of a table, with the day on which it began. It is empty until pawl has seen a change. */
export function shortOrigin(rollout: Rollout | undefined): string {
  if (rollout?.since === undefined) return "";
  const origin = uncredited(rollout) ?? listOf(rollout.commits?.map(({ id }) => shortCommit(id)) ?? [], 2);
  return `${rollout.startedAt.slice(0, 10)}, ${origin}`;
}

export function isSuperseded({ state, endedAt }: Rollout): boolean {
  return endedAt !== undefined && state !== "Converged";
}

/** `Converged`, `On hold at 1 of 3`, `Stalled at 1 of 3, then superseded`. */
export function describeOutcome(rollout: Rollout): string {
  const { state, declared, updated, replicas } = rollout;
  if (state === "Converged") return declared === undefined ? "Removed from git" : state;
  const reach = declared === undefined || updated === replicas ? "" : ` at ${updated} of ${replicas}`;
  if (state === "Progressing" && isSuperseded(rollout)) return `Superseded${reach}`;
  return `${state === "Held" ? "On hold" : state}${reach}${isSuperseded(rollout) ? ", then superseded" : ""}`;
}
