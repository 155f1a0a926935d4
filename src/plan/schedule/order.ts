import { conditionOf, isAvailable, isOut } from "../facts/condition.ts";
import { type Facts, livePodOf } from "../facts/facts.ts";
import { freshRoles, rankOf } from "../facts/roles.ts";
import type { Remarks } from "../facts/waits.ts";
import type { About } from "../gate/need.ts";
import type { Instance } from "../record/draft.ts";

// Both take instances in ascending order. One that is not available goes first, then the lowest role where the host lets
// pawl choose, and then the highest ordinal.

/** There is no `first` until that can be told for sure. `waiting` names what waits meanwhile. */
export function firstToGo(
  facts: Facts,
  candidates: readonly Instance[],
  waiting: string,
): { readonly first?: Instance } & Remarks {
  const unavailable = candidates.filter((one) => !isAvailable(facts, one));
  // An answer that is outstanding, or one bad answer, may yet turn out either way.
  const isKnown = (one: Instance): boolean => {
    const { why, inDoubt } = conditionOf(facts, one);
    return isOut(facts, one) || (!inDoubt && (why?.kind === "progress" || candidates.length === 1));
  };
  if (unavailable.length > 0) return { first: unavailable.findLast(isKnown) };
  if (candidates.length < 2 || facts.form.movesByOrdinal || !facts.workload.hooks.role)
    return { first: candidates.at(-1) };
  const { roles, waits, questions } = freshRoles(facts, waiting);
  return { first: roles && lowest(candidates, (one) => rankOf(facts, roles, one)), waits, questions };
}

/** By the role labels, which may be out of date. It asks nothing, and serves to say who is waiting. */
export function likelyFirst<J extends About>(facts: Facts, jobs: readonly J[]): J | undefined {
  return lowest(jobs, ({ subject }) => likelyRank(facts, subject));
}

/** The order in which `likelyFirst` would pick them all. */
export function likelyOrder(facts: Facts, candidates: readonly Instance[]): readonly Instance[] {
  const ranked = candidates.map((one) => ({ one, rank: likelyRank(facts, one) })).reverse();
  return ranked.sort((a, b) => a.rank - b.rank).map(({ one }) => one);
}

function likelyRank(facts: Facts, instance: Instance): number {
  if (isOut(facts, instance)) return -1;
  if (facts.form.movesByOrdinal) return 0;
  return Math.max(0, facts.workload.roles.indexOf(livePodOf(facts, instance)?.role ?? ""));
}

export function lowest<T>(ascending: readonly T[], rank: (one: T) => number): T | undefined {
  return ascending.length > 0 ? ascending.reduceRight((a, b) => (rank(b) < rank(a) ? b : a)) : undefined;
}
