import type { Workload } from "../../api/desired.ts";
import { noteProgress } from "../effects/progress.ts";
import { type Work, write } from "../effects/work.ts";
import type { Known, NamedClaim } from "../facts/facts.ts";
import { deleteClaim } from "../hosts/claims.ts";
import { deleteCopies } from "../hosts/copies.ts";
import { vacate } from "../hosts/hosting.ts";
import { isFinished, isWitnessed } from "../operations/ledger.ts";
import { callOff, finish } from "../operations/progress.ts";
import { amend } from "../record/draft.ts";
import { resumeDependents } from "./dependents.ts";

/** Longer than a push of the status branch takes to be due and done. */
const WITNESS_MS = 10_000;

/** Once the record has gone, only the status branch keeps a revert from running its Operations again. */
function awaitWitness(work: Work<Known>): void {
  const { record, id, out } = work;
  const untold = record.operations.findLast(
    ({ name, startedAt }) => startedAt !== undefined && !isWitnessed(work, name),
  );
  if (!untold) return;
  const kind = out.reached((untold.finishedAt ?? 0) + WITNESS_MS) ? "hold" : "timer";
  out.wait(
    kind,
    "RecordKept",
    `the record of ${id.name} stays until the status branch tells of Operation ${untold.name}`,
  );
}

/** Removes a Workload whose manifest is gone. It runs no hooks, and its record stays for as long as a claim does. */
export function removeWorkload(work: Work<Known>, declared: readonly Workload[]): void {
  const { record, seen, id, out } = work;
  if (!record.deleted) noteProgress(work);
  amend(record, { deleted: true, pause: undefined });
  for (const operation of record.operations) {
    if (isFinished(operation)) continue;
    callOff(work, operation);
    finish(work, operation, "Cancelled", `${id.name} was deleted`);
  }
  if (!vacate(work, declared)) return;
  resumeDependents(work);
  if (!record.upgrade?.drain) record.upgrade = undefined;
  deleteCopies(work, () => true);

  const kept = new Set(record.instances.filter(({ keepVolumes }) => keepVolumes).map(({ name }) => name));
  const claims = [...work.claims.values()].flat();
  const isDoomed = ({ instance = "", terminating }: NamedClaim): boolean =>
    terminating ?? (record.retention.whenDeleted === "Delete" && !kept.has(instance));
  const doomed = claims.filter(isDoomed);
  for (const claim of doomed) deleteClaim(work, claim, "volumeRetention.whenDeleted is Delete");
  if (claims.length > doomed.length) {
    const list = claims.filter((claim) => !isDoomed(claim)).map(({ name }) => name);
    out.wait("hold", "VolumesRetained", `${id.name} is deleted and its claims are kept: ${list.join(", ")}`);
  }
  awaitWitness(work);
  const idle = out.actions.length === 0 && !out.working && out.waits.length === 0 && !record.upgrade;
  if (idle && seen.record?.deleted && seen.record.progressAt === undefined && seen.recordVersion !== undefined) {
    write(work, "delete the record", { type: "DeleteRecord", expectedVersion: seen.recordVersion });
  }
}
