import { hasConsent } from "../../api/bodies/retention.ts";
import { own } from "../../api/json.ts";
import { keyOf, UNNAMED_POOL } from "../../api/names.ts";
import { gatedKey } from "../../api/stateful-set.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { losesClaims } from "../facts/exits.ts";
import { claimsOf, type Facts, poolOf } from "../facts/facts.ts";
import { waitForWave } from "../gate/revision.ts";
import { describeScaleInHold, objectionToScaleIn, type ScaleIn, unwrittenCount } from "../objects/guard.ts";
import type { Instance } from "../record/draft.ts";
import { isAway, stay } from "../record/life.ts";

/** The absence that is why the instance leaves, and where the line would stand. */
function absentLine(facts: Facts, instance: Instance): { readonly text: string; readonly pointer: string } | undefined {
  const { record, declared } = facts;
  const pool = poolOf(facts, instance);
  const gone = (line: string, pointer: string) => ({ text: `${line} is no longer written`, pointer });
  if (!pool) return gone(`pool ${instance.pool}`, "/spec/pools");
  if (instance.spread !== undefined && !pool.placement.spreads.some(({ name }) => name === instance.spread)) {
    if (pool.placement.spreads.length > 0) return gone(`spread ${instance.spread}`, `${pool.pointer}/placement`);
  }
  const overridden = record.overrides.some(({ target }) => target.field === "replicas" && target.pool === pool.name);
  if (overridden || pool.placement.mode === "Daemon") return undefined;
  const present = record.instances.filter((one) => one.pool === pool.name && !isAway(one) && !one.creating);
  if (present.length <= pool.replicas) return undefined;
  if (declared.uncounted?.includes(pool.name))
    return gone(pool.name === UNNAMED_POOL ? "spec.replicas" : `replicas of pool ${pool.name}`, pool.pointer);
  const [inventory, set] = [facts.observed.objects.inventory, gatedKey(declared)];
  const entry = set ? own(inventory?.objects, set) : own(inventory?.workloads, keyOf(declared));
  const text = unwrittenCount(pool.replicas, declared.counts, entry);
  return text === undefined ? undefined : { text, pointer: pool.pointer };
}

/** Asks the guard about the claims that these leavers would lose, and says so if it holds them. */
function isHeldByGuard(work: Work, doomed: readonly Instance[]): boolean {
  if (doomed.length === 0 || hasConsent(work.policy, work.id)) return false;
  const bound = (one: Instance) => claimsOf(work, one).flatMap(({ name, bound }) => (bound ? name : []));
  const absent = doomed.map((one) => absentLine(work, one)).find(Boolean);
  const scaleIn: ScaleIn = {
    name: work.id,
    lost: doomed.flatMap(bound),
    total: work.record.instances.filter((one) => !isAway(one)).flatMap(bound).length,
    absent: absent?.text,
    rebound: work.rebound,
  };
  const objection = objectionToScaleIn(scaleIn);
  if (!objection) return false;
  const message = describeScaleInHold(scaleIn, objection);
  work.out.wait("blocked", "PruneHeld", message);
  diagnose(work, "error", "PruneHeld", message, absent?.pointer ?? "/spec/replicas");
  work.out.awaitsConsent = true;
  return true;
}

/**
 * Calls off the exits that this plan has just decided, if the guard or an earlier wave holds them. The instances stay
 * in full service, and an exit that is in the stored record has passed both.
 */
export function holdBackLeavers(work: Work): void {
  const leaving = work.record.instances.filter(({ state, exit }) => state === "leaving" && !exit?.final);
  if (leaving.length === 0) return;
  const passed = new Set(work.seen.record?.instances.filter(({ exit }) => exit).map(({ name }) => name));
  const fresh = leaving.filter(({ name }) => !passed.has(name));
  const doomed = fresh.filter((one) => work.form.deletesClaims || losesClaims(work, one));
  if (isHeldByGuard(work, doomed)) for (const instance of doomed) stay(instance);
  // With the record lost, only this plan knows to keep the volumes of those that leave.
  if (!work.behindWave || !work.seen.record) return;
  for (const instance of fresh) {
    if (!instance.exit || instance.exit.operation !== undefined) continue;
    stay(instance);
    work.out.say(waitForWave(work.behindWave, "scaling in waits"));
  }
}
