import { volumeName } from "../../api/bodies/volumes.ts";
import { own, setAt, stringMapAt } from "../../api/json.ts";
import { claimName, keyOf } from "../../api/names.ts";
import type { Restore } from "../../api/record.ts";
import { noteProgress } from "../effects/progress.ts";
import { claimStep } from "../effects/steps.ts";
import { type Work, write } from "../effects/work.ts";
import { instanceNamed, podOf, poolOf, setOf } from "../facts/facts.ts";
import { hindrance, waitFor } from "../facts/waits.ts";
import { backupIsReady } from "../gate/backups.ts";
import { later, type Need } from "../gate/need.ts";
import { deleteClaim } from "../hosts/claims.ts";
import { isStarted } from "../record/life.ts";
import { Gate } from "../schedule/gate.ts";

/** No member is left to write past the moment of the backup, or to read a volume as it goes. */
const allAreStopped: Need = (facts, { subject }) => {
  const running = facts.record.instances.find((one) => podOf(facts, one) ?? setOf(facts, one)?.replicas);
  return running && later(waitFor(subject, running, hindrance("Terminating", "has not stopped yet", "transit")));
};

/** Gives stopped instances new volumes from backups. No hook runs: each comes back as the member that it was. */
export function restoreVolumes(work: Work): void {
  const left = work.record.restores?.filter((one) => !restore(work, one));
  if (left) work.record.restores = left.length > 0 ? left : undefined;
}

/** True once nothing is left to do. */
function restore(work: Work, { instance, operation, fromBackup, claims: doomed }: Restore): boolean {
  const subject = instanceNamed(work, instance);
  if (!subject || !isStarted(subject) || subject.exit?.cleared) return true;
  // A host may hide the claims that are terminating, and their names are not free yet.
  const { claims } = own(work.observed.workloads, keyOf(work.id)) ?? work.seen;
  const old = Object.entries(claims).flatMap(([name, claim]) => (doomed.includes(claim.uid) ? { ...claim, name } : []));
  const missing = (poolOf(work, subject)?.volumes ?? []).filter(
    (volume) => !own(claims, claimName(volumeName(volume), instance)),
  );
  if (old.length + missing.length === 0) {
    subject.memberId = undefined;
    noteProgress(work);
    return true;
  }
  const deletes = old.some(({ terminating }) => !terminating);
  if (deletes && !new Gate(work).allows([allAreStopped, backupIsReady], { subject, fromBackup })) return false;
  for (const claim of old) deleteClaim(work, claim, `${instance} is restored, and its present data is lost`, operation);
  for (const volume of old.length > 0 ? [] : missing) {
    const name = claimName(volumeName(volume), instance);
    const snapshot = fromBackup.find((backup) => backup.volume === volumeName(volume))?.snapshot;
    const reason = snapshot ? `restored from VolumeSnapshot ${snapshot}` : "it has no backup, and is empty";
    const labels = { ...stringMapAt(volume, "metadata", "labels"), ...work.form.claimLabels };
    const template = setAt(volume, ["metadata", "labels"], labels);
    const step = { ...claimStep(work, "Create", name, instance, reason), operation };
    write(work, `create claim ${name}`, { type: "CreateClaim", instance, name, template, snapshot }, { step });
  }
  return false;
}
