import type { Backup } from "../../api/desired.ts";
import { hasAvailablePeer, whyBackupIsUnusable } from "../facts/backups.ts";
import { claimsOf, isHalted } from "../facts/facts.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import { type About, later, type Need } from "./need.ts";

/** The VolumeSnapshots that new volumes are to be filled from exist and are ready. */
export const backupIsReady: Need<About & { readonly fromBackup?: readonly Backup[] }> = (facts, job) => {
  const why = whyBackupIsUnusable(facts, job.fromBackup ?? job.subject.fromBackup);
  return why && later(waitBecause(job.subject, why));
};

/** There is something to fill the new volumes of a rebuild from: a backup, or another instance. */
export const notLastCopy: Need = (facts, { subject }) => {
  if (subject.exit?.to !== "rebuilt") return undefined;
  const text = "no instance that stays is available, so its volumes may hold the last copy of the data";
  const alone = !subject.fromBackup && claimsOf(facts, subject).length > 0 && !hasAvailablePeer(facts, subject);
  const why = alone
    ? hindrance("LastCopy", text, isHalted(facts) ? "hold" : "progress")
    : whyBackupIsUnusable(facts, subject.fromBackup);
  if (!why) return undefined;
  const wait = waitBecause(subject, why);
  return later(subject.exit.cleared ? { ...wait, message: `the volumes of ${subject.name} stay: ${why.text}` } : wait);
};
