import type { Instance } from "../record/draft.ts";
import { attemptAt, taskResult } from "./answers.ts";
import type { Declared } from "./facts.ts";

/** How long an instance has to stay available after a reload, unless `minReadySeconds` is longer. */
const WATCH_MS = 10_000;

export function watchMs({ workload }: Declared): number {
  return Math.max(WATCH_MS, workload.minReadySeconds * 1000);
}

/** Its process has yet to load configuration that has changed. */
export function owesReload({ reload }: Instance): boolean {
  return reload !== undefined && reload.doneAt === undefined;
}

/** Its `reload` hook is at work, or has only just ended. One that fails, or waits for the gate, disturbs nothing. */
export function isReloading(facts: Declared, instance: Instance): boolean {
  const { task, doneAt, settled } = instance.reload ?? {};
  if (!task || settled) return false;
  if (doneAt !== undefined) return facts.now < doneAt + watchMs(facts);
  const running = attemptAt(facts, "reload", instance.name)?.running;
  return Boolean(running || task.accepted || taskResult(facts, "reload", instance, task)?.ok);
}
