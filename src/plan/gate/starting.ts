import { hindrance, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { later, type Verdict } from "./intent.ts";

/** How long a Pod that shows no fault may take to start before it is healed onto a revision that is held. */
const STARTING_MS = 60_000;

/** Holds a cure for the minute `since` a start, which may be still to come. As a timer, it outlasts a shorter deadline. */
export function minuteToStart(subject: Instance, since: number | undefined, now: number): Verdict | undefined {
  if (since === undefined) return later();
  const dueAt = since + STARTING_MS;
  if (dueAt <= now) return undefined;
  const starting = waitBecause(subject, hindrance("Starting", "its Pod gets a minute to start", "timer"));
  return { ...later(starting), questions: [{ dueAt }] };
}
