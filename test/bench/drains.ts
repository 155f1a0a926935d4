import { at } from "../support/cluster/api.ts";
import type { TestCluster } from "../support/cluster/index.ts";
import { startContainerCluster } from "../support/node/index.ts";
import { NODE_COUNT, prepareForDrains, underDaemon, upgradeEveryNode } from "../systems/node-upgrade.ts";
import type { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { compareOn, NOTHING_TO_GAIN, type Sample, sample, seconds, systemsNamed, tabulate } from "./disturbance.ts";
import { against, atMost } from "./measure.ts";
import type { Defer } from "./project.ts";

/** Drains real Nodes in turn, under the daemon and under a plain disruption budget. */
export default async function drains(defer: Defer, names: string[]) {
  const chosen = systemsNamed(names);
  const cluster = await startContainerCluster({ nodeCount: NODE_COUNT });
  defer(cluster.stop);
  await tabulate(chosen, ["Longest pause, s", "Failed writes", "All Nodes, s"], (system) => measure(cluster, system));
}

async function underPlainBudget(site: Site): Promise<Sample> {
  const { cluster, namespace } = site;
  const budget = { metadata: { name: "stock" }, spec: { maxUnavailable: 1, selector: site.set.selector } };
  await cluster.api.create(at("poddisruptionbudgets", namespace), budget);
  const drained = await sample(site, "drained under a plain budget", upgradeEveryNode);
  await cluster.api.delete(at("poddisruptionbudgets", namespace, "stock"));
  return drained;
}

async function measure(cluster: TestCluster, system: System): Promise<string[]> {
  const { profile } = system;
  const { pause, took, failed, lost } = await compareOn(cluster, system, {
    prepare: prepareForDrains,
    underPawl: (site) => underDaemon(site, () => sample(site, "drained under pawl", upgradeEveryNode)),
    byItself: underPlainBudget,
  });
  const [ours, theirs] = pause;
  // A pause is known only to within the time between two writes.
  const limit = NOTHING_TO_GAIN.includes(profile) ? theirs + WRITE_INTERVAL : theirs / 2;
  atMost(limit, `${profile}: the longest pause in a drain, in ms`, ours, against(ours, theirs));
  atMost(0, `${profile}: acknowledged writes that were lost`, lost[0], `the plain budget lost ${lost[1]}`);
  return [seconds(pause, 2), failed.join(" / "), seconds(took, 0)];
}
