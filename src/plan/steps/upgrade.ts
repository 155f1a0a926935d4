import { noteProgress } from "../effects/progress.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { describeRunning } from "../facts/pauses.ts";
import type { Instance } from "../record/draft.ts";
import { droppedData, type Move, type Rollout } from "../rollout/moves.ts";
import type { Approach } from "../rollout/strategy.ts";

/** Tells what the rollout does to volumes that its author may not expect. */
export function warnOfVolumes(work: Work, rollout: Rollout): void {
  for (const [field, pointer] of rollout.newInstancesOnly) {
    const message = `${field} of ${work.id.name} applies to new instances only; a Progressive rule on it would replace the others`;
    diagnose(work, "notice", "NewInstancesOnly", message, `${pointer}/volumeClaimTemplates`);
  }
  for (const move of rollout.moves.values()) {
    const dropped = droppedData(work, move);
    const pointer = dropped && `${move.target.pool.pointer}/volumeClaimTemplates`;
    if (dropped) diagnose(work, dropped.refused ? "error" : "warning", "VolumeDropped", dropped.message, pointer);
  }
}

/** Stopping a Workload in its manifest pauses nobody either. */
export function warnOfStop(work: Work): void {
  const { declared, workload, pauses, seen, id } = work;
  if (!declared.stopped || !workload.stopped || !Object.values(seen.sets).some(({ replicas }) => replicas > 0)) return;
  const running = pauses.runningAbove(id);
  if (running.length > 0)
    diagnose(work, "warning", "NoDrain", `${id.name} is stopped, and ${describeRunning(running)}`, "/spec/stopped");
}

export function countMoved({ moved }: Rollout, instance: Instance): void {
  moved.add(instance);
  instance.moved = true;
}

/** Records that a move has begun: it counts as a canary, and its strategy holds from here on. */
export function beginMove(work: Work, rollout: Rollout, { instance, approach }: Move): void {
  if (!instance.moved) noteProgress(work);
  countMoved(rollout, instance);
  keepStrategy(work, approach);
}

export function keepStrategy({ record }: Work, approach: Approach): void {
  const held = record.upgrade?.held ?? [];
  const fresh = approach.held.filter(
    (rule) => !held.some(({ path, strategy }) => path === rule.path && strategy === rule.strategy),
  );
  if (fresh.length > 0) record.upgrade = { ...record.upgrade, held: [...held, ...fresh] };
}

export function endUpgrade({ record }: Work, { moves }: Rollout): void {
  if (record.upgrade && !record.upgrade.drain && moves.size === 0 && !record.instances.some(isMidMove))
    record.upgrade = undefined;
}

export function isMidMove({ restart, trial, exit }: Instance): boolean {
  return Boolean(restart ?? trial ?? exit?.final);
}
