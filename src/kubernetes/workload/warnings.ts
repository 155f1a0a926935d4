import { type JsonObject, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { identityOf } from "../selections.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { timeAt } from "../wire/resource.ts";

/** Events that tell why something is stuck, where its status does not. */
const TELLING = new Set([
  "FailedCreate",
  "FailedMount",
  "FailedAttachVolume",
  "FailedCreatePodSandBox",
  "ProvisioningFailed",
  "VolumeResizeFailed",
]);
const MAX_MESSAGE = 400;

export const WARNING_SELECTION: Selection = {
  fields: "type=Warning",
  trim: (event) => ({ metadata: identityOf(event), ...(TELLING.has(String(event.reason)) && summarise(event)) }),
  significant: (event) => (event.about === undefined ? undefined : [event.about, event.problem, event.at]),
};

function summarise(event: JsonObject): JsonObject {
  return {
    about: stringAt(event, "involvedObject", "uid") ?? "",
    problem: problem(String(event.reason), stringAt(event, "message")),
    at:
      timeAt(event, "series", "lastObservedTime") ?? timeAt(event, "lastTimestamp") ?? timeAt(event, "eventTime") ?? 0,
  };
}

export interface Warning {
  readonly problem: string;
  readonly at: number;
}

/** The latest warning about each object, by its UID. */
export const latestWarnings = memoised((events: Items): ReadonlyMap<string, Warning> => {
  const latest = new Map<string, Warning>();
  for (const { about, problem, at } of events.values()) {
    if (typeof about !== "string" || typeof problem !== "string" || typeof at !== "number") continue;
    const known = latest.get(about);
    if (!known || at > known.at || (at === known.at && problem < known.problem)) latest.set(about, { problem, at });
  }
  return latest;
});

/** `Reason: message`, less all that differs from one attempt to the next. Status is committed whenever it changes. */
export function problem(reason: string, message = ""): string {
  const steady = message
    .replace(/^\(combined from similar events\): /, "")
    .replace(/\s*(no new claims to deallocate,\s*)?preemption: .*/s, "")
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32,}\b/gi, "…")
    .replace(/\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?/g, "…")
    .replace(/\b(\d+h)?(\d+m)?\d+(\.\d+)?m?s\b/g, "…")
    .replace(/\b(\d{1,3}\.){3}\d{1,3}:\d+->/g, "…->")
    .replace(/, used: .*?(?=, limited: )/, "")
    .replace(/\s+/g, " ")
    .trim();
  return steady ? `${reason}: ${steady.slice(0, MAX_MESSAGE)}` : reason;
}
