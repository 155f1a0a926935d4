import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { at, isReady } from "../support/cluster/api.ts";
import type { Site } from "../systems/site.ts";

/** Where the time went from one new Pod's readiness until the next Pod was deleted, in milliseconds. */
export interface Gap {
  /** Until the last hook began that said "not yet". */
  system: number;
  /** After that, while any hook ran. */
  hooks: number;
  /** After that, while none did. */
  pawl: number;
}

/** The gaps of the rollout that `work` makes. */
export async function gapsIn(site: Site, work: () => Promise<unknown>): Promise<Gap[]> {
  const log = join(process.env.TEST_RUN_DIR, "hook-times");
  writeFileSync(log, "");
  const gauge = fileURLToPath(new URL("hook-times.cjs", import.meta.url));
  Object.assign(site.env, { NODE_OPTIONS: `--require=${gauge}`, BENCH_HOOK_TIMES: log });

  const [ready, deleted, following] = [new Map<string, number>(), new Map<string, number>(), new AbortController()];
  await site.cluster.api.follow(at("pods", site.namespace), following.signal, (_type, pod) => {
    const times = pod.metadata.deletionTimestamp ? deleted : isReady(pod) ? ready : undefined;
    if (times && !times.has(pod.metadata.uid)) times.set(pod.metadata.uid, Date.now());
  });
  await work().finally(() => following.abort());

  const runs = readFileSync(log, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return [...deleted.values()].slice(1).map((end) => {
    const start = Math.max(...[...ready.values()].filter((time) => time <= end));
    const allowed = Math.max(
      start,
      ...runs.filter(({ failed, ended }) => failed && ended < end).map(({ began }) => began),
    );
    const hooks = covered(runs, allowed, end);
    return { system: allowed - start, hooks, pawl: end - allowed - hooks };
  });
}

/** How much of a span lies within any of the runs. */
function covered(runs: { began: number; ended: number }[], from: number, to: number): number {
  let [total, reached] = [0, from];
  for (const { began, ended } of runs.toSorted((a, b) => a.began - b.began)) {
    total += Math.max(0, Math.min(ended, to) - Math.max(began, reached));
    reached = Math.max(reached, ended);
  }
  return total;
}
