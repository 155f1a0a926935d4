import type { Action, Change, HookCall } from "../../api/action.ts";
import type { Outcome } from "../../api/cluster.ts";
import { isProbeHook } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf, type Named } from "../../api/names.ts";
import type { Attempt, AttemptResult } from "../../api/observed.ts";

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 10_000;
const ASK_AGAIN_MS = 500;
const ASK_AGAIN_SHARE = 0.1;

/** The writes whose attempts the engine looks up again. Each follows "cannot". */
export const WRITES = { record: "write the record", resize: (instance: string): string => `resize ${instance}` };

export function writeKey(workload: Named, what: string): string {
  return `${keyOf(workload)} ${what}`;
}

/**
 * When something that failed may be tried again. A hook that answers "not yet" is a system that is catching up, so it
 * is asked again soon: the delay that pawl adds stays a small part of the time that the system has taken. A slow
 * hook still rests for longer than it runs, or it would take the processor from what it waits for.
 */
export function retryAt({ change }: Action, result: AttemptResult): number {
  const { refused, unheard, failures, startedAt, finishedAt, failingSince = finishedAt } = result;
  const backoff = refused ? MAX_BACKOFF_MS : FIRST_BACKOFF_MS * 2 ** (failures - 1);
  const isNotYet = change.type === "RunHook" && onlyAsks(change.call) && !refused && !unheard;
  const soon = Math.max(
    ASK_AGAIN_MS,
    Math.round((finishedAt - failingSince) * ASK_AGAIN_SHARE),
    2 * (finishedAt - startedAt),
  );
  return finishedAt + Math.min(backoff, isNotYet ? soon : backoff, MAX_BACKOFF_MS);
}

function onlyAsks({ hook, part }: HookCall): boolean {
  return part === "until" || isProbeHook(hook);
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
