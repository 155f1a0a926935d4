import { at } from "../support/cluster/api.ts";
import { startContainerCluster } from "../support/node/index.ts";
import { NODE_COUNT, prepareForDrains, underDaemon, upgradeEveryNode } from "../systems/node-upgrade.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { close, compare, NOTHING_TO_GAIN, ROUNDS, type Sample, sample, seconds, systemsNamed } from "./disturbance.ts";
import { against, atMost } from "./measure.ts";
import type { Defer } from "./project.ts";

/** Drains real Nodes in turn, under the daemon and under a plain disruption budget. */
export default async function drains(defer: Defer, names: string[]) {
  const chosen = systemsNamed(names);
  const cluster = await startContainerCluster({ nodeCount: NODE_COUNT });
  defer(cluster.stop);
  const rows = [];
  for (const system of chosen) {
    const site = await Site.open(cluster, system, "gated");
    try {
      rows.push(row(system.profile, await measure(site)));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
    await close(site);
  }
  console.log(`\nThe medians of ${ROUNDS} runs, but the failed writes of all:\n`);
  console.log(
    ["| System | Longest pause, s | Failed writes | All Nodes, s |", "|---|---|---|---|", ...rows].join("\n"),
  );
}

async function measure(site: Site) {
  const [pawl, stock]: Sample[][] = [[], []];
  const { namespace, cluster, system } = site;
  system.shutDownGracefully?.(site);
  prepareForDrains(site);
  await site.deploy();
  const gate = site.files["workload.yaml"];
  const budget = { metadata: { name: "stock" }, spec: { maxUnavailable: 1, selector: site.set.selector } };
  for (let round = 0; round < ROUNDS; round++) {
    site.files["workload.yaml"] = gate;
    if (round > 0) await site.ship("Gate the StatefulSet");
    pawl.push(await underDaemon(site, () => sample(site, "drained under pawl", upgradeEveryNode)));
    await expectWhole(site);
    site.files["workload.yaml"] = [];
    await site.ship("Hand the StatefulSet back");
    await cluster.api.create(at("poddisruptionbudgets", namespace), budget);
    stock.push(await sample(site, "drained under a plain budget", upgradeEveryNode));
    await cluster.api.delete(at("poddisruptionbudgets", namespace, "stock"));
  }
  return compare(pawl, stock);
}

function row(profile: string, { pause, took, failed, lost }: ReturnType<typeof compare>): string {
  const [ours, theirs] = pause;
  // A pause is known only to within the time between two writes.
  const limit = NOTHING_TO_GAIN.includes(profile) ? theirs + WRITE_INTERVAL : theirs / 2;
  atMost(limit, `${profile}: the longest pause in a drain, in ms`, ours, against(ours, theirs));
  atMost(0, `${profile}: acknowledged writes that were lost`, lost[0], `the plain budget lost ${lost[1]}`);
  return `| ${[profile, seconds(pause, 2), failed.join(" / "), seconds(took, 0)].join(" | ")} |`;
}
