import { append } from "../../api/groups.ts";
import { isAvailable, isMissed, isParked } from "../facts/condition.ts";
import type { Facts } from "../facts/facts.ts";
import type { Instance } from "../record/draft.ts";
import { isAway, isMember, isStaying } from "../record/life.ts";

/** The instances that may stand in others' way, in ascending order, so that no verdict has to look at them all. */
export interface Census {
  /** Those that should be available and are not. */
  readonly missed: readonly Instance[];
  /** Of those, by pool: the first that stays and is not on trial. */
  readonly firstMissed: ReadonlyMap<string, Instance>;
  /** Of those, by revision: the active ones. */
  readonly missedOn: ReadonlyMap<string | undefined, readonly Instance[]>;
  /** Of those, the members. */
  readonly missedMembers: readonly Instance[];
  readonly members: ReadonlySet<Instance>;
  /** Those that take the place of leavers and are not available yet. */
  readonly newcomers: readonly Instance[];
  readonly rebuilding: readonly Instance[];
  /** The pools in which some instance stays. */
  readonly staffed: ReadonlySet<string>;
}

export function takeCensus(facts: Facts): Census {
  const { instances } = facts.record;
  const missed = instances.filter((one) => !isAway(one) && isMissed(facts, one));
  const firstMissed = new Map<string, Instance>();
  const missedOn = new Map<string | undefined, Instance[]>();
  for (const one of missed) {
    if (isStaying(one) && !one.trial && !firstMissed.has(one.pool)) firstMissed.set(one.pool, one);
    if (one.state === "active") append(missedOn, one.revision, one);
  }
  const creating = instances.filter((one) => one.creating && one.state === "active" && !isAvailable(facts, one));
  const staffed = new Set<string>();
  for (const one of instances) if (isStaying(one)) staffed.add(one.pool);
  return {
    missed,
    firstMissed,
    missedOn,
    missedMembers: missed.filter(isMember),
    members: new Set(instances.filter(isMember)),
    newcomers: creating.filter((one) => isStaying(one) && !one.trial && !(one.daemon && isParked(facts, one))),
    rebuilding: instances.filter(({ exit }) => exit?.to === "rebuilt"),
    staffed,
  };
}
