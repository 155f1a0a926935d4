import type { Desired } from "../../api/desired.ts";
import { numberAt } from "../../api/json.ts";

/** The default progress deadline, of a Workload and of a Deployment. */
const USUAL_DEADLINE_SECONDS = 600;
/** A deadline counts from the last progress, which comes some time after the start of the run. */
const MARGIN_SECONDS = 300;

/** In milliseconds. A run that ended before a deadline would report a failing rollout as one that is under way. */
export function defaultTimeout(desired: Desired | undefined): number {
  const deadlines = [
    ...(desired?.workloads ?? []).map(({ rollout }) => rollout.progressDeadlineSeconds),
    ...(desired?.objects ?? []).map(({ body }) => numberAt(body, "spec", "progressDeadlineSeconds") ?? 0),
  ];
  return (deadlines.reduce((a, b) => Math.max(a, b), USUAL_DEADLINE_SECONDS) + MARGIN_SECONDS) * 1000;
}
