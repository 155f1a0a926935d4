import type { Step } from "../../api/action.ts";
import type { Desired } from "../../api/desired.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { keyOf } from "../../api/names.ts";
import { nextOpening } from "../../api/windows.ts";
import { workloadKeyOf } from "../../status/wording.ts";

/** For a forecast. One that stopped at a closed window would show a reviewer none of the steps that follow it. */
export function withWindowsOpen(desired: Desired): Desired {
  if (!desired.workloads.some(({ rollout }) => rollout.windows)) return desired;
  const workloads = desired.workloads.map((workload) =>
    workload.rollout.windows ? { ...workload, rollout: { ...workload.rollout, windows: undefined } } : workload,
  );
  return { ...desired, workloads };
}

/** Tells when such a forecast's steps will be taken. */
export function windowNotices({ workloads }: Desired, steps: readonly Step[], now: number): readonly Diagnostic[] {
  const rolling = new Set(steps.filter(({ strategy, operation }) => strategy && !operation).map(workloadKeyOf));
  return workloads.flatMap(({ rollout: { windows }, origin, ...workload }) => {
    if (!windows || !rolling.has(keyOf(workload))) return [];
    const opening = nextOpening(windows, now);
    const when = opening ? `The next opens on ${opening.text}` : "One is open now";
    const message = `The steps that disturb a running instance of ${keyOf(workload)} are taken only in its windows. ${when}`;
    return {
      severity: "notice",
      code: opening ? "OutsideWindow" : "InsideWindow",
      message,
      ...placeOf(origin, "/spec/rollout/windows"),
    };
  });
}
