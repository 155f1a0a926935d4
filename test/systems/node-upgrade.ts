import { at, isReady } from "../support/cluster/api.ts";
import { upgradeNodes } from "../support/cluster/drain.ts";
import { until } from "../support/wait.ts";
import type { Site } from "./site.ts";

/** One for each Pod, and one to move to. */
export const NODE_COUNT = 4;

/** Keeps the Pods on different Nodes as far as there are enough, and has pawl hand the role over where it can. */
export function prepareForDrains(site: Site) {
  const apart = { labelSelector: site.set.selector, topologyKey: "kubernetes.io/hostname" };
  const podAntiAffinity =
    site.set.replicas < NODE_COUNT
      ? { requiredDuringSchedulingIgnoredDuringExecution: [apart] }
      : { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] };
  site.pod.affinity = { podAntiAffinity };
  if (site.system.handsOver !== false) site.spec.drains = "HandOver";
}

/** Runs `work` while `pawl run` guards a system that it has found whole. */
export async function underDaemon<T>(site: Site, work: (daemon) => Promise<T>): Promise<T> {
  const daemon = await site.start("run", "--listen", "0");
  try {
    await until("the daemon to guard the system", () => {
      const [{ canLoseMember, closedBudget }] = site.status().workloads;
      return daemon.seen.stdout.includes('"Converged"') && canLoseMember && (closedBudget || !site.spec.drains);
    });
    return await work(daemon);
  } catch (error) {
    error.message += `\n${daemon.seen.output}`;
    throw error;
  } finally {
    daemon.child.kill();
    await daemon.result;
  }
}

/** Drains each Node in turn, and waits for the last Pod to be Ready. */
export async function upgradeEveryNode(site: Site) {
  const nodes = await site.cluster.api.list(at("nodes"));
  await upgradeNodes(
    site.cluster,
    nodes.map(({ metadata }) => metadata.name),
  );
  await until("every Pod", async () => (await site.pods()).filter(isReady).length === site.set.replicas, 180_000);
}
