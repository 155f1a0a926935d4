import type { Activity } from "../schedule/activity.ts";
import { dismiss } from "./dismiss.ts";
import { heal } from "./heal.ts";
import { join } from "./join.ts";
import { pause } from "./pause.ts";
import { rebuild } from "./rebuild.ts";
import { relabel } from "./relabel.ts";
import { reload } from "./reload.ts";
import { remove, scaleIn } from "./remove.ts";
import { resize } from "./resize.ts";
import { restart } from "./restart.ts";
import { run } from "./run.ts";
import { switchover } from "./switchover.ts";
import { trial } from "./trial.ts";
import { vacate } from "./vacate.ts";

/** All that pawl does to instances, in the order of its right of way. Repairs and what has begun come before any row. */
export const ACTIVITIES: readonly Activity[] = [
  // These take nothing from the running system, and wait for no other job.
  dismiss,
  heal,
  relabel,
  // What someone is waiting for.
  switchover,
  vacate,
  run,
  pause,
  // Who is a member. Additions come first, so that capacity never drops.
  join,
  scaleIn,
  remove,
  rebuild,
  // What the members run. A new Pod brings a new size and new configuration along, so those come last.
  trial,
  restart,
  resize,
  reload,
];
