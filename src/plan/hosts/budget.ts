import { type JsonObject, sameJson } from "../../api/json.ts";
import { diagnose, noteDrift, type Work, write } from "../effects/work.ts";
import { isParked } from "../facts/condition.ts";
import { type Known, podOf } from "../facts/facts.ts";
import { isStarted } from "../record/life.ts";

/** Keeps the disruption budget at one less than the members, so that node drains share the gate. */
export function provideBudget(work: Work, selector?: JsonObject): void {
  const { record, seen, workload, id } = work;
  const exceptPools = [
    ...new Set(record.instances.filter((one) => one.daemon && isStarted(one)).map(({ pool }) => pool)),
  ].sort();
  // One that has left counts until its Pod is gone: the budget counts that Pod as healthy.
  const members = record.instances.filter(
    (one) =>
      isStarted(one) &&
      !exceptPools.includes(one.pool) &&
      !isParked(work, one) &&
      (one.exit?.to === "rebuilt" || !one.exit?.cleared || podOf(work, one)),
  );
  if (!workload.disruptionBudget || members.length === 0) {
    deleteBudget(work);
    return;
  }
  if (seen.taken.includes(`PodDisruptionBudget/${id.name}`)) {
    const message = `PodDisruptionBudget ${id.name} exists and is not pawl's; remove it, or set disruptionBudget to false`;
    diagnose(work, "warning", "NameTaken", message, "/spec/disruptionBudget");
    return;
  }
  const budget = { minAvailable: members.length - 1, exceptPools };
  const live = seen.budget;
  const fields = live?.drift ?? [];
  const wasAtRest =
    record.progressAt === undefined && seen.record?.declared === record.declared && !seen.record.deleted;
  const deleted = !live && wasAtRest && members.some(({ creating }) => !creating);
  if (fields.length > 0 || deleted) {
    noteDrift(work, "PodDisruptionBudget", id.name, deleted ? "deleted" : "edited", fields);
    if (work.policy.drift === "report") return;
  } else if (live && sameJson({ minAvailable: live.minAvailable, exceptPools: live.exceptPools }, budget)) {
    return;
  }
  if (!live?.terminating)
    write(work, "apply the disruption budget", { type: "ApplyBudget", budget: { ...budget, selector } });
}

export function deleteBudget(work: Work<Known>): void {
  const { budget } = work.seen;
  if (!budget || budget.terminating) return;
  write(work, "delete the disruption budget", { type: "DeleteBudget", uid: budget.uid });
}
