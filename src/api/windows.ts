import { memoised } from "./memo.ts";

export const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"] as const;

/** A time of the week in which a rollout may disturb instances. It goes by the wall clock of its zone. */
export interface Window {
  /** The days on which it opens; every day if absent. */
  readonly days?: readonly (typeof DAYS)[number][];
  /** As `02:00`. With a `to` before its `from`, it closes on the next day. */
  readonly from: string;
  readonly to: string;
  readonly timeZone: string;
}

const MINUTE = 60_000;
const DAY = 86_400_000;
/** A zone's offset changes only on the quarter hour. */
const QUARTER = 15 * MINUTE;
/** Daylight saving can skip one week's window, but not two. */
const HORIZON = 15 * DAY;

export interface Opening {
  readonly at: number;
  /** `Sat 2026-03-28 02:00 Europe/Berlin`. */
  readonly text: string;
}

/** The last answer, which stands from the time at which it was asked until that opening. */
const lastAnswer = memoised((_windows: readonly Window[]): { since?: number; opening?: Opening } => ({}));

/** Undefined while one of the windows is open. */
export function nextOpening(windows: readonly Window[], now: number): Opening | undefined {
  const last = lastAnswer(windows);
  if (last.opening && (last.since ?? now) <= now && now < last.opening.at) return last.opening;
  for (let at = now - (now % MINUTE); at < now + HORIZON; at += MINUTE) {
    const open = windows.find((window) => isOpen(window, at));
    if (!open) continue;
    if (at <= now) return undefined;
    const wall = new Date(wallClock(open.timeZone, at));
    const text = `${DAYS[wall.getUTCDay()]} ${wall.toISOString().slice(0, 16).replace("T", " ")} ${open.timeZone}`;
    return Object.assign(last, { since: now, opening: { at, text } }).opening;
  }
  throw new Error("no window ever opens");
}

function isOpen({ days, from, to, timeZone }: Window, time: number): boolean {
  const wall = wallClock(timeZone, time);
  const [start, end] = [sinceMidnight(from), sinceMidnight(to)];
  const opensToday = wall % DAY >= start;
  const sinceOpening = (wall % DAY) - start + (opensToday ? 0 : DAY);
  const length = end > start ? end - start : end - start + DAY;
  const day = DAYS[new Date(wall - sinceOpening).getUTCDay()];
  return sinceOpening < length && (!days || days.some((one) => one === day));
}

function sinceMidnight(time: string): number {
  return (Number(time.slice(0, 2)) * 60 + Number(time.slice(3))) * MINUTE;
}

const zones = new Map<string, { readonly format: Intl.DateTimeFormat; quarter?: number; offset: number }>();

/** What the zone's clocks show, as if that were UTC. It throws a RangeError for an unknown zone. */
export function wallClock(timeZone: string, time: number): number {
  const zone = zones.get(timeZone) ?? {
    format: new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }),
    offset: 0,
  };
  zones.set(timeZone, zone);
  const quarter = Math.floor(time / QUARTER);
  if (zone.quarter !== quarter) {
    const [, sign, offset = "00:00"] = /GMT([+-])(\d\d:\d\d)/.exec(zone.format.format(time)) ?? [];
    Object.assign(zone, { quarter, offset: (sign === "-" ? -1 : 1) * sinceMidnight(offset) });
  }
  return time + zone.offset;
}
