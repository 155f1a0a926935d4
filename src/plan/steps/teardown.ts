import type { Step } from "../../api/action.ts";
import { noteJobDone } from "../effects/progress.ts";
import { exitStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { goesTogether } from "../facts/exits.ts";
import { claimsOf, type Facts, isHalted, type NamedClaim, setOf } from "../facts/facts.ts";
import { notLastCopy } from "../gate/backups.ts";
import { stayersAreUp } from "../gate/quorum.ts";
import { deleteClaim } from "../hosts/claims.ts";
import type { Host } from "../hosts/host.ts";
import type { Instance } from "../record/draft.ts";
import { afterExit } from "../record/life.ts";
import type { Turn } from "../schedule/activity.ts";

/** The claims that go with an instance. Consent that was withdrawn before they went is no consent. */
function doomedClaims(facts: Facts, instance: Instance): readonly NamedClaim[] {
  const { exit } = instance;
  const consented =
    exit?.to === "rebuilt" || (exit?.to === "retired" && facts.workload.retention.whenScaled === "Delete");
  return claimsOf(facts, instance).filter(
    ({ uid, terminating }) => (consented || terminating) && exit?.claims?.includes(uid),
  );
}

/** Gives each instance that has been taken away its next state. */
export function forgetGone(work: Work, host: Host): void {
  const isGone = (one: Instance): boolean => host.isDismantled(one) && doomedClaims(work, one).length === 0;
  work.record.instances = work.record.instances.map((one) => {
    if (!one.exit?.cleared || !isGone(one)) return one;
    noteJobDone(work);
    return afterExit(one);
  });
}

/** Takes away the instances whose exit is cleared, and then the volumes that go with them. */
export function tearDown({ work, host, gate }: Turn): void {
  for (const subject of work.record.instances) {
    if (!subject.exit?.cleared) continue;
    const rebuilt = subject.exit?.to === "rebuilt";
    const step = (): Step =>
      rebuilt ? exitStep(work, "Stop", subject) : { ...exitStep(work, "Delete", subject), destructive: "object" };
    // One that has been decommissioned is no longer counted on, and nobody is during a stop.
    const spared = work.workload.hooks.decommission || isHalted(work) || goesTogether(work, subject);
    const counted = !spared && setOf(work, subject)?.replicas !== 0;
    // The gate may have been passed long ago, if pawl was stopped in between.
    if (counted && !gate.allows([stayersAreUp], { subject })) continue;
    if (!host.dismantle(subject, step)) continue;
    const doomed = doomedClaims(work, subject);
    if (doomed.some(({ terminating }) => !terminating) && !gate.allows([notLastCopy], { subject })) continue;
    const reason = rebuilt
      ? `${subject.name} is rebuilt in place, and its data is lost`
      : "volumeRetention.whenScaled is Delete";
    for (const claim of doomed) deleteClaim(work, claim, reason, subject.exit?.operation);
  }
}
