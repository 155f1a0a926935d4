// What a system's clients see of a rollout or a drain.
import { until } from "../support/wait.ts";
import { SYSTEMS } from "../systems/all.ts";
import type { Site } from "../systems/site.ts";
import { lacking } from "../systems/whole.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { duration, median, note, timed } from "./measure.ts";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
/** With no help, these hand their role over as they stop, or have no command that would. */
export const NOTHING_TO_GAIN = ["etcd", "rabbitmq", "mongodb", "opensearch"];

export interface Sample {
  pause: number;
  failed: number;
  lost: number;
  took: number;
}

/** With no names, all. */
export function systemsNamed(names: string[]) {
  const known = SYSTEMS.map(({ profile }) => profile);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no system ${unknown}. The systems are ${known.join(", ")}.`);
  return SYSTEMS.filter(({ profile }) => names.length === 0 || names.includes(profile));
}

export async function sample(site: Site, what: string, work: (site: Site) => Promise<unknown>): Promise<Sample> {
  const { writer, system } = site;
  const before = writer.acknowledged.size;
  let took: number;
  const { pause, failed } = await writer.during(async () => {
    took = await timed(() => work(site));
    // A second of writes, since a pause may come after the work seems done.
    await writer.next(1000 / WRITE_INTERVAL);
  });
  const keys = [...writer.acknowledged.keys()].slice(before);
  const missing = async () => new Set(Object.values(await lacking(site, keys)).flat()).size;
  const lost = await until("the copies to catch up", async () => (await missing()) === 0, 30_000).then(
    () => 0,
    missing,
  );
  note(`${system.profile}, ${what}`, `${duration(pause)}, ${failed} failed, ${lost} lost, in ${duration(took)}`);
  return { pause, failed, lost, took };
}

/** Leaves the machine free for the next system. */
export async function close(site: Site) {
  await site.end();
  await until("its Pods to end", async () => (await site.pods()).length === 0, 300_000);
}

/** Each figure for pawl and for the baseline: the median of a time, and the sum of a count. */
export function compare(pawl: Sample[], stock: Sample[]) {
  const both = (key: keyof Sample, sum = median) => [pawl, stock].map((samples) => sum(samples.map((one) => one[key])));
  const total = (values: number[]) => values.reduce((a, b) => a + b);
  return { pause: both("pause"), took: both("took"), failed: both("failed", total), lost: both("lost", total) };
}

export const seconds = (times: number[], digits: number) => times.map((ms) => (ms / 1000).toFixed(digits)).join(" / ");
