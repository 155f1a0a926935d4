// What a system's clients see of a rollout or a drain.

import type { TestCluster } from "../support/cluster/index.ts";
import { until } from "../support/wait.ts";
import { SYSTEMS } from "../systems/all.ts";
import { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { expectWhole, lacking } from "../systems/whole.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { duration, median, note, timed } from "./measure.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
/** With no help, these hand their role over as they stop, or have no command that would. */
export const NOTHING_TO_GAIN = ["etcd", "rabbitmq", "mongodb", "opensearch", "vault"];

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

export interface Contest {
  /** Edits the example before its first commit. */
  prepare?(site: Site): void;
  underPawl(site: Site): Promise<Sample>;
  byItself(site: Site): Promise<Sample>;
}

/** One StatefulSet serves both: pawl gates it and hands it back in turns, so that a busy moment falls on both alike. */
export async function compareOn(cluster: TestCluster, system: System, contest: Contest) {
  const [pawl, stock]: Sample[][] = [[], []];
  const useSite = async (site: Site) => {
    system.shutDownGracefully?.(site);
    contest.prepare?.(site);
    await site.deploy();
    const gate = site.files["workload.yaml"];
    while (true) {
      pawl.push(await contest.underPawl(site));
      await expectWhole(site);
      site.files["workload.yaml"] = [];
      await site.ship("Hand the StatefulSet back");
      stock.push(await contest.byItself(site));
      // A system that has lost writes may have two primaries, so the next round needs a new one.
      if (stock.length === ROUNDS || stock.at(-1).lost > 0) return;
      site.files["workload.yaml"] = gate;
      await site.ship("Gate the StatefulSet");
    }
  };
  while (stock.length < ROUNDS) {
    const site = await Site.open(cluster, system, "gated");
    await useSite(site).finally(() => close(site));
  }
  return compare(pawl, stock);
}

/** Leaves the machine free for the next system. */
async function close(site: Site) {
  await site.end();
  await until("its Pods to end", async () => (await site.pods()).length === 0, 300_000);
}

/** Prints a table with a row for each system. One that fails does not keep the others from being measured. */
export async function tabulate(systems: System[], columns: string[], measure: (system: System) => Promise<string[]>) {
  const rows = [["System", ...columns], ["System", ...columns].map(() => "---")];
  for (const system of systems) {
    try {
      rows.push([system.profile, ...(await measure(system))]);
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
  }
  console.log(`\nThe medians of ${ROUNDS} runs, but the failed writes of all:\n`);
  for (const row of rows) console.log(`| ${row.join(" | ")} |`);
}

/** Each figure for pawl and for the baseline: the median of a time, and the sum of a count. */
function compare(pawl: Sample[], stock: Sample[]) {
  const both = (key: keyof Sample, sum = median) => [pawl, stock].map((samples) => sum(samples.map((one) => one[key])));
  const total = (values: number[]) => values.reduce((a, b) => a + b);
  return { pause: both("pause"), took: both("took"), failed: both("failed", total), lost: both("lost", total) };
}

export const seconds = (times: number[], digits: number) => times.map((ms) => (ms / 1000).toFixed(digits)).join(" / ");
