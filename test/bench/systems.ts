import { loadavg } from "node:os";
import { at } from "../support/cluster/api.ts";
import { containerCluster, startContainerCluster } from "../support/node/index.ts";
import { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { expectWhole } from "../systems/whole.ts";
import { type Gap, gapsIn } from "./between-restarts.ts";
import { close, compare, NOTHING_TO_GAIN, ROUNDS, type Sample, sample, seconds, systemsNamed } from "./disturbance.ts";
import { against, atMost, median } from "./measure.ts";
import type { Defer } from "./project.ts";

interface Runs {
  pawl: Sample[];
  stock: Sample[];
  gaps: Gap[];
}

export default async function systems(defer: Defer, names: string[]) {
  const chosen = systemsNamed(names);

  const cluster = process.env.TEST_CONTAINERS_DIR ? containerCluster() : await startContainerCluster();
  if ("stop" in cluster) defer(cluster.stop);
  const rows = [];
  for (const system of chosen) {
    const runs: Runs = { pawl: [], stock: [], gaps: [] };
    try {
      while (runs.stock.length < ROUNDS) {
        const site = await Site.open(cluster, system, "gated");
        await measure(site, runs).finally(() => close(site));
      }
      rows.push(row(system, runs));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
  }
  console.log(`\nThe medians of ${ROUNDS} runs, but the failed writes of all:\n`);
  console.log(
    "| System | Longest pause, s | Failed writes | Rollout, s | Between two restarts, s |\n|---|---|---|---|---|",
  );
  console.log(rows.join("\n"));
}

/** One StatefulSet serves both: pawl gates it and hands it back in turns, so that a busy moment falls on both alike. */
async function measure(site: Site, { pawl, stock, gaps }: Runs) {
  site.system.shutDownGracefully?.(site);
  await site.deploy();
  const gate = site.files["workload.yaml"];
  while (true) {
    // Before the sample, because git would hold up the client, which runs in this process.
    site.switchImage();
    site.push("Upgrade");
    const roll = () => sample(site, "under pawl", () => site.reconcile());
    gaps.push(...(await gapsIn(site, async () => pawl.push(await roll()))));
    await expectWhole(site);
    site.files["workload.yaml"] = [];
    await site.ship("Hand the StatefulSet back");
    stock.push(await sample(site, "by the StatefulSet", rollByItself));
    // A system that has lost writes may have two primaries, so the next round needs a new one.
    if (stock.length === ROUNDS || stock.at(-1).lost > 0) return;
    site.files["workload.yaml"] = gate;
    await site.ship("Gate the StatefulSet");
  }
}

async function rollByItself(site: Site) {
  site.switchImage();
  const path = at("statefulsets", site.namespace, site.system.workload);
  await site.cluster.api.patch(path, { spec: { template: site.set.template } });
  await site.kubectl(["rollout", "status", `statefulset/${site.system.workload}`, "--timeout=5m"]);
}

function row({ profile }: System, { pawl, stock, gaps }: Runs): string {
  const { pause, took, failed, lost } = compare(pawl, stock);
  const parts = (["system", "hooks", "pawl"] as const).map((part) => median(gaps.map((gap) => gap[part])));
  const ratio = (limit: number, what: string, [ours, theirs]: number[]) =>
    atMost(limit, `${profile}: ${what}, beside the StatefulSet's`, ours / theirs, against(ours, theirs));

  if (!NOTHING_TO_GAIN.includes(profile)) ratio(0.5, "the longest pause", pause);
  atMost(failed[1], `${profile}: failed writes`, failed[0], "the StatefulSet's are the limit");
  atMost(0, `${profile}: acknowledged writes that were lost`, lost[0], `the StatefulSet lost ${lost[1]}`);
  atMost(1000, `${profile}: pawl's own delay for each instance, in ms`, parts[2], `load ${loadavg()[1].toFixed(1)}`);
  ratio(profile === "mongodb" ? 2.5 : 1.3, "a rollout's time", took);

  return `| ${[profile, seconds(pause, 2), failed.join(" / "), seconds(took, 0), seconds(parts, 1)].join(" | ")} |`;
}
