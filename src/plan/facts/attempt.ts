import type { Action, Change, HookCall } from "../../api/action.ts";
import type { Outcome } from "../../api/cluster.ts";
import { own } from "../../api/json.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { Attempt, AttemptResult } from "../../api/observed.ts";

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 10_000;

/** The writes whose attempts the engine looks up again. Each follows "cannot". */
export const WRITES = { record: "write the record", resize: (instance: string): string => `resize ${instance}` };

export function writeKey(workload: Named, what: string): string {
  return `${keyOf(workload)} ${what}`;
}

/** When something that failed may be tried again. */
export function retryAt(result: AttemptResult): number {
  const backoff = result.refused ? MAX_BACKOFF_MS : FIRST_BACKOFF_MS * 2 ** (result.failures - 1);
  return result.finishedAt + Math.min(backoff, MAX_BACKOFF_MS);
}

export function resultFor(attempt: Attempt | undefined, token: string): AttemptResult | undefined {
  return attempt?.token === token ? attempt.result : undefined;
}

export function beginAttempt(previous: Attempt | undefined, action: Action, since?: number): Attempt {
  return { token: action.token, running: true, since, result: resultFor(previous, action.token) };
}

/** The changes whose success the cluster does not show. A webhook may alter what a resize asks for. */
const REMEMBERED: readonly Change["type"][] = ["RunHook", "CheckPod", "ResizePod"];

/** Undefined means that there is nothing to remember: the cluster itself shows a write that succeeded. */
export function endAttempt(
  previous: Attempt | undefined,
  action: Action,
  outcome: Outcome,
  startedAt: number,
  now: number,
): Attempt | undefined {
  const { change, token } = action;
  const done = outcome.status === "done";
  if (done && !REMEMBERED.includes(change.type)) return undefined;
  const output = outcome.output ?? "";
  const printed = !done ? undefined : change.type === "RunHook" ? hookValue(change.call, output) : "";
  const value = "value" in outcome ? outcome.value : printed;
  const ok = value !== undefined;
  const last = resultFor(previous, token);
  const failures = ok ? 0 : (last?.failures ?? 0) + 1;
  const refused = outcome.status === "refused" || undefined;
  const unheard = outcome.status === "failed" && (failures === 1 || last?.unheard) ? outcome.unheard : undefined;
  const failingSince = ok ? undefined : (last?.failingSince ?? now);
  const result = { ok, refused, output, value, startedAt, finishedAt: now, failures, failingSince, unheard };
  return { token, running: false, result };
}

/** Undefined if the output does not match. */
function hookValue(call: HookCall, output: string): string | undefined {
  const match = call.output === undefined ? [] : new RegExp(call.output, "m").exec(output);
  if (!match) return undefined;
  const value = match[1] ?? output.trim();
  return own(call.values, value) ?? value;
}
