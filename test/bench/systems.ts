import { loadavg } from "node:os";
import { at } from "../support/cluster/api.ts";
import type { TestCluster } from "../support/cluster/index.ts";
import { containerCluster, startContainerCluster } from "../support/node/index.ts";
import type { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { type Gap, gapsIn } from "./between-restarts.ts";
import { compareOn, NOTHING_TO_GAIN, type Sample, sample, seconds, systemsNamed, tabulate } from "./disturbance.ts";
import { against, atMost, median } from "./measure.ts";
import type { Defer } from "./project.ts";

export default async function systems(defer: Defer, names: string[]) {
  const chosen = systemsNamed(names);
  const cluster = process.env.TEST_CONTAINERS_DIR ? containerCluster() : await startContainerCluster();
  if ("stop" in cluster) defer(cluster.stop);
  const columns = ["Longest pause, s", "Failed writes", "Rollout, s", "Between two restarts, s"];
  await tabulate(chosen, columns, (system) => measure(cluster, system));
}

async function rollUnderPawl(site: Site, gaps: Gap[]): Promise<Sample> {
  // Before the sample, because git would hold up the client, which runs in this process.
  site.switchImage();
  site.push("Upgrade");
  let rolled: Sample;
  const roll = async () => {
    rolled = await sample(site, "under pawl", () => site.reconcile());
  };
  gaps.push(...(await gapsIn(site, roll)));
  return rolled;
}

async function rollByItself(site: Site) {
  site.switchImage();
  const path = at("statefulsets", site.namespace, site.system.workload);
  await site.cluster.api.patch(path, { spec: { template: site.set.template } });
  await site.kubectl(["rollout", "status", `statefulset/${site.system.workload}`, "--timeout=5m"]);
}

async function measure(cluster: TestCluster, system: System): Promise<string[]> {
  const { profile } = system;
  const gaps: Gap[] = [];
  const { pause, took, failed, lost } = await compareOn(cluster, system, {
    underPawl: (site) => rollUnderPawl(site, gaps),
    byItself: (site) => sample(site, "by the StatefulSet", rollByItself),
  });
  const parts = (["system", "hooks", "pawl"] as const).map((part) => median(gaps.map((gap) => gap[part])));
  const ratio = (limit: number, what: string, [ours, theirs]: number[]) =>
    atMost(limit, `${profile}: ${what}, beside the StatefulSet's`, ours / theirs, against(ours, theirs));

  if (!NOTHING_TO_GAIN.includes(profile)) ratio(0.5, "the longest pause", pause);
  atMost(failed[1], `${profile}: failed writes`, failed[0], "the StatefulSet's are the limit");
  atMost(0, `${profile}: acknowledged writes that were lost`, lost[0], `the StatefulSet lost ${lost[1]}`);
  atMost(1000, `${profile}: pawl's own delay for each instance, in ms`, parts[2], `load ${loadavg()[1].toFixed(1)}`);
  ratio(profile === "mongodb" ? 2.5 : 1.3, "a rollout's time", took);

  return [seconds(pause, 2), failed.join(" / "), seconds(took, 1), seconds(parts, 1)];
}
