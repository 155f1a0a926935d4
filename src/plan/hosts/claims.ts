import type { Step, StepAction } from "../../api/action.ts";
import { compareQuantities } from "../../api/bodies/quantity.ts";
import { volumeClass, volumeName, volumeSize } from "../../api/bodies/volumes.ts";
import type { JsonObject } from "../../api/json.ts";
import { claimName } from "../../api/names.ts";
import type { ObservedClaim } from "../../api/observed.ts";
import type { Blueprint } from "../../api/record.ts";
import { claimStep } from "../effects/steps.ts";
import { diagnose, noteDrift, type Work, write } from "../effects/work.ts";
import type { WaitCode } from "../facts/codes.ts";
import {
  blueprintOf,
  cannotExpand,
  claimFor,
  claimsOf,
  type Facts,
  isHalted,
  type Known,
  type NamedClaim,
  poolOf,
  setOf,
} from "../facts/facts.ts";
import { operationOn, runningOperation } from "../facts/operations.ts";
import { hindrance, type WaitKind, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";

/** Creates, adopts and grows an instance's claims. True if all are fit for a new Pod to mount. */
export function provideClaims(work: Work, instance: Instance, blueprint: Blueprint): boolean {
  if (work.record.restores?.some((one) => one.instance === instance.name)) return false;
  return !blueprint.volumes.map((volume) => provideClaim(work, instance, volume)).includes(false);
}

/** Whether a claim that is missing did exist, as opposed to one for a new instance or a new volume. */
function hadClaim(facts: Facts, instance: Instance, volume: string): boolean {
  if (instance.creating) return false;
  const has = (revision?: string): boolean =>
    blueprintOf(facts, revision)?.volumes.some((one) => volumeName(one) === volume) ?? false;
  const set = setOf(facts, instance);
  if (set) return has(set.stamp.revision);
  if (has(instance.readyRevision)) return true;
  const othersHave = facts.record.instances.some(
    (one) => !one.creating && one.pool === instance.pool && claimFor(facts, volume, one),
  );
  return othersHave && claimsOf(facts, instance).length === 0 && !instance.restart;
}

function provideClaim(work: Work, instance: Instance, template: JsonObject): boolean {
  const volume = volumeName(template);
  const [name, claim] = [claimName(volume, instance.name), claimFor(work, volume, instance)];
  const wait = (kind: WaitKind, code: WaitCode, text: string): false => {
    work.out.say(waitBecause(instance, hindrance(code, `claim ${name} ${text}`, kind)));
    return false;
  };
  const step = (action: StepAction, reason: string): Step => claimStep(work, action, name, instance.name, reason);
  const added = instance.unbound?.includes(volume) === true;
  if (added && claim?.bound) {
    const others = instance.unbound?.filter((one) => one !== volume);
    instance.unbound = others?.length ? others : undefined;
  }
  if (!claim) {
    const snapshot = instance.fromBackup?.find((backup) => backup.volume === volume)?.snapshot;
    let told = snapshot ? step("Create", `restored from VolumeSnapshot ${snapshot}`) : undefined;
    if (!added && hadClaim(work, instance, volume)) {
      noteDrift(work, "PersistentVolumeClaim", name, "deleted");
      if (work.policy.drift === "report") return false;
      // The others know this member by its data. Coming back empty, it could found a second system.
      const { join, decommission } = work.workload.hooks;
      if (join || decommission)
        return wait("blocked", "VolumeLost", "was deleted by someone else; rebuild the instance with an Operation");
      told = { ...step("Create", "it was deleted by someone else; the new one is empty"), drift: true };
    } else if (!added && !instance.creating) {
      instance.unbound = [...(instance.unbound ?? []), volume];
    }
    write(
      work,
      `create claim ${name}`,
      { type: "CreateClaim", instance: instance.name, name, template, snapshot },
      { step: told },
    );
    return false;
  }
  const { uid, mountedBy: [user] = [] } = claim;
  if (claim.owner === "other") return wait("blocked", "NameTaken", "belongs to another Workload");
  if (claim.terminating) return wait("transit", "Terminating", "is terminating");
  if (user !== undefined && !setOf(work, instance)?.replicas && !isHalted(work))
    return wait("progress", "ClaimInUse", `is mounted by Pod ${user}`);
  if (claim.owner === "none") {
    instance.adopted = true;
    const told = step("Adopt", "it exists already, and keeps its data");
    write(work, `adopt claim ${name}`, { type: "AdoptClaim", instance: instance.name, name, uid }, { step: told });
    return false;
  }
  if (claim.bound) growClaim(work, instance, name, claim, wantedSize(work, instance, template));
  if (claim.bound || (!added && (instance.readyRevision !== undefined || instance.adopted))) return true;
  const sameClass = (volumeClass(template) ?? claim.storageClass) === claim.storageClass;
  if (sameClass && compareQuantities(volumeSize(template), claim.requested) === 0) return true;
  // A claim that was never bound has no volume behind it, and cannot be edited into one that could be.
  const told = step("Recreate", "it was never bound, and its template changed");
  write(work, `replace claim ${name}`, { type: "DeleteClaim", name, uid, ifUnbound: true }, { step: told });
  return false;
}

/** A disk that is filling up cannot wait for a rollout that is held, so an Operation's size goes ahead of the revision. */
function wantedSize(facts: Facts, instance: Instance, template: JsonObject): string {
  const declared = operationOn(facts, instance, "VolumeExpansion") && poolOf(facts, instance)?.volumes;
  return volumeSize(declared?.find((one) => volumeName(one) === volumeName(template)) ?? template);
}

/**
 * Takes a bound claim towards `size`, and never shrinks it. If the claim asks for that size already, this waits for the
 * storage to follow. Otherwise it raises the request, or says `CannotExpand` if the storage class rules that out.
 */
export function growClaim(work: Work, instance: Instance, name: string, claim: ObservedClaim, size: string): void {
  if (claim.capacity === size || compareQuantities(claim.capacity ?? claim.requested, size) >= 0) return;
  const why = cannotExpand(work, claim);
  if (compareQuantities(claim.requested, size) >= 0) {
    const text = `claim ${name} is growing to ${size}${claim.problem ? ` (${claim.problem})` : ""}`;
    work.out.wait(isHalted(work) ? "hold" : "transit", "Expanding", text, instance.name);
  } else if (why) {
    const message = `claim ${name} cannot grow to ${size}: ${why}`;
    work.out.wait("blocked", "CannotExpand", message, instance.name);
    diagnose(work, "error", "CannotExpand", message, `${poolOf(work, instance)?.pointer}/volumeClaimTemplates`);
  } else {
    const operation = runningOperation(work.record, "VolumeExpansion")?.name;
    const diff = [{ path: "spec.resources.requests.storage", before: claim.requested, after: size }];
    const step = { ...claimStep(work, "Expand", name, instance.name, `grows to ${size}`), operation, diff };
    write(work, `grow claim ${name}`, { type: "GrowClaim", name, uid: claim.uid, size }, { step });
  }
}

export function deleteClaim(work: Work<Known>, claim: NamedClaim, reason: string, operation?: string): void {
  const { name, uid, instance, mountedBy: [user] = [] } = claim;
  const step: Step = { ...claimStep(work, "Delete", name, instance, reason), operation, destructive: "data" };
  if (!claim.terminating) write(work, `delete claim ${name}`, { type: "DeleteClaim", name, uid }, { step });
  else
    work.out.wait(
      "transit",
      "Terminating",
      `claim ${name} is terminating${user ? `; Pod ${user} mounts it` : ""}`,
      instance,
    );
}
