import { loadavg } from "node:os";
import { at } from "../support/cluster/api.ts";
import { containerCluster, startContainerCluster } from "../support/node/index.ts";
import { until } from "../support/wait.ts";
import { SYSTEMS } from "../systems/all.ts";
import { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { expectWhole, lacking } from "../systems/whole.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { type Gap, gapsIn } from "./between-restarts.ts";
import { against, atMost, duration, median, note, timed } from "./measure.ts";
import type { Defer } from "./project.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
/** With no help, these hand their role over as they stop, or have no command that would. */
const NOTHING_TO_GAIN = ["etcd", "rabbitmq", "mongodb", "opensearch"];

interface Sample {
  pause: number;
  failed: number;
  lost: number;
  took: number;
}

export default async function systems(defer: Defer, names: string[]) {
  const known = SYSTEMS.map(({ profile }) => profile);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no system ${unknown}. The systems are ${known.join(", ")}.`);
  const cluster = process.env.TEST_CONTAINERS_DIR ? containerCluster() : await startContainerCluster();
  if ("stop" in cluster) defer(cluster.stop);
  const rows = [];
  for (const system of SYSTEMS.filter(({ profile }) => names.length === 0 || names.includes(profile))) {
    const site = await Site.open(cluster, system, "gated");
    try {
      rows.push(row(system, await measure(site)));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
    await site.end();
    await until("its Pods to end", async () => (await site.pods()).length === 0, 300_000);
  }
  console.log(`\nThe medians of ${ROUNDS} runs, but the failed writes of all:\n`);
  console.log(
    "| System | Longest pause, s | Failed writes | Rollout, s | Between two restarts, s |\n|---|---|---|---|---|",
  );
  console.log(rows.join("\n"));
}

/** One StatefulSet serves both: pawl gates it and hands it back in turns, so that a busy moment falls on both alike. */
async function measure(site: Site) {
  const [pawl, stock, gaps]: [Sample[], Sample[], Gap[]] = [[], [], []];
  site.system.shutDownGracefully?.(site);
  await site.deploy();
  const gate = site.files["workload.yaml"];
  for (let round = 0; round < ROUNDS; round++) {
    site.files["workload.yaml"] = gate;
    if (round > 0) await site.ship("Gate the StatefulSet");
    // Before the sample, because git would hold up the client, which runs in this process.
    site.switchImage();
    site.push("Upgrade");
    const roll = () => sample(site, "under pawl", () => site.reconcile());
    gaps.push(...(await gapsIn(site, async () => pawl.push(await roll()))));
    await expectWhole(site);
    site.files["workload.yaml"] = [];
    await site.ship("Hand the StatefulSet back");
    stock.push(await sample(site, "by the StatefulSet", rollByItself));
  }
  return { pawl, stock, gaps };
}

async function sample(site: Site, what: string, work: (site: Site) => Promise<unknown>): Promise<Sample> {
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

async function rollByItself(site: Site) {
  site.switchImage();
  const path = at("statefulsets", site.namespace, site.system.workload);
  await site.cluster.api.patch(path, { spec: { template: site.set.template } });
  await site.kubectl(["rollout", "status", `statefulset/${site.system.workload}`, "--timeout=5m"]);
}

function row({ profile }: System, { pawl, stock, gaps }: { pawl: Sample[]; stock: Sample[]; gaps: Gap[] }): string {
  const both = (key: keyof Sample, sum = median) => [pawl, stock].map((samples) => sum(samples.map((one) => one[key])));
  const total = (values: number[]) => values.reduce((a, b) => a + b);
  const [pause, took, failed, lost] = [both("pause"), both("took"), both("failed", total), both("lost", total)];
  const parts = (["system", "hooks", "pawl"] as const).map((part) => median(gaps.map((gap) => gap[part])));
  const ratio = (limit: number, what: string, [ours, theirs]: number[]) =>
    atMost(limit, `${profile}: ${what}, beside the StatefulSet's`, ours / theirs, against(ours, theirs));

  if (!NOTHING_TO_GAIN.includes(profile)) ratio(0.5, "the longest pause", pause);
  atMost(failed[1], `${profile}: failed writes`, failed[0], "the StatefulSet's are the limit");
  atMost(0, `${profile}: acknowledged writes that were lost`, lost[0], `the StatefulSet lost ${lost[1]}`);
  atMost(1000, `${profile}: pawl's own delay for each instance, in ms`, parts[2], `load ${loadavg()[1].toFixed(1)}`);
  ratio(profile === "mongodb" ? 2.5 : 1.3, "a rollout's time", took);

  const seconds = (times: number[], digits: number) => times.map((ms) => (ms / 1000).toFixed(digits)).join(" / ");
  return `| ${[profile, seconds(pause, 2), failed.join(" / "), seconds(took, 0), seconds(parts, 1)].join(" | ")} |`;
}
