import { type Mirror, WHOLE_HISTORY } from "./mirror.ts";
import type { Commit, Relation } from "./repository.ts";
import type { Store } from "./store.ts";

/** The depths to which history is fetched, in turn, until it answers a question. */
export const DEPTHS = [64, 1024, WHOLE_HISTORY];

export interface Ancestry {
  /** Nearest first, starting with the commit itself. */
  readonly commits: ReadonlyMap<string, Commit>;
  /** Ancestors that are known by id, and have not been fetched. */
  readonly missing: ReadonlySet<string>;
}

export function ancestry(store: Store, start: string, stopAt: (id: string) => boolean = () => false): Ancestry {
  const commits = new Map<string, Commit>();
  const missing = new Set<string>();
  const queue = new Set([start]);
  for (const id of queue) {
    if (stopAt(id)) continue;
    const commit = store.commit(id);
    if (commit === undefined) missing.add(id);
    else commits.set(id, commit);
    for (const parent of commit?.parents ?? []) queue.add(parent);
  }
  return { commits, missing };
}

function reaches({ commits }: Ancestry, id: string): boolean {
  return [...commits.values()].some(({ parents }) => parents.includes(id));
}

/**
 * Whether all of a commit's history is here, down to where it joins another's. What lies below that is older than the
 * other, so a pull request is told from its base without the years before them.
 */
function isKnownAbove(store: Store, commit: string, other: Ancestry): boolean {
  const isShared = (id: string) => id !== commit && (other.commits.has(id) || other.missing.has(id));
  return ancestry(store, commit, isShared).missing.size === 0;
}

export async function relation(mirror: Mirror, commit: string, previous: string): Promise<Relation> {
  if (commit === previous) return "same";
  await mirror.require(commit);
  for (const depth of [...DEPTHS, undefined]) {
    const ours = ancestry(mirror.store, commit, (id) => id === previous);
    if (reaches(ours, previous)) return "newer";
    const theirs = ancestry(mirror.store, previous, (id) => id === commit);
    if (reaches(theirs, commit)) return "older";

    if (isKnownAbove(mirror.store, commit, theirs) && isKnownAbove(mirror.store, previous, ours)) return "unrelated";
    if (depth === undefined) return ours.missing.size === 0 && theirs.missing.has(previous) ? "unrelated" : "unknown";
    if (ours.missing.size > 0) await mirror.deepen(commit, depth);
    // Looking for a commit that is gone fetches everything, so one search is enough.
    const gone = theirs.missing.has(previous) && depth !== DEPTHS[0];
    if (theirs.missing.size > 0 && !gone) await mirror.deepen(previous, depth);
  }
  return "unknown";
}

export async function commitsSince(mirror: Mirror, from: string | undefined, to: string): Promise<readonly Commit[]> {
  const standing = from === undefined ? "unknown" : await relation(mirror, to, from);
  if (standing === "same" || standing === "older") return [];
  if (from === undefined || standing !== "newer") return [await mirror.require(to)];

  let found = newCommits(mirror.store, from, to);
  for (const depth of DEPTHS) {
    if (found.complete) break;
    await mirror.deepen(to, depth);
    found = newCommits(mirror.store, from, to);
  }
  return found.commits;
}

function newCommits(store: Store, from: string, to: string): { commits: Commit[]; complete: boolean } {
  // Most of the time every path from `to` ends at `from`, and older history need not be read.
  const direct = ancestry(store, to, (id) => id === from);
  if (direct.missing.size === 0 && descendants(direct, from).size === direct.commits.size) {
    return { commits: [...direct.commits.values()], complete: true };
  }

  const old = ancestry(store, from);
  const added = ancestry(store, to, (id) => old.commits.has(id) || old.missing.has(id));
  // A merged commit might also lie behind the point at which `from`'s history is cut, unless it is younger than that.
  const cutAt = old.missing.has(from) ? Number.POSITIVE_INFINITY : cutTime(old);
  const after = descendants(added, from);
  const commits = [...added.commits.values()].filter(({ id, time }) => after.has(id) || time > cutAt);
  return { commits, complete: added.missing.size === 0 && commits.length === added.commits.size };
}

/** The time of the youngest commit whose parents have not all been fetched. */
export function cutTime({ commits, missing }: Ancestry): number {
  let cutAt = Number.NEGATIVE_INFINITY;
  for (const { parents, time } of commits.values()) {
    if (parents.some((id) => missing.has(id))) cutAt = Math.max(cutAt, time);
  }
  return cutAt;
}

function descendants({ commits }: Ancestry, ancestor: string): ReadonlySet<string> {
  const children = new Map<string, string[]>();
  for (const { id, parents } of commits.values()) {
    for (const parent of parents) children.set(parent, [...(children.get(parent) ?? []), id]);
  }
  const found = new Set(children.get(ancestor));
  for (const id of found) for (const child of children.get(id) ?? []) found.add(child);
  return found;
}
