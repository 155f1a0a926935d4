import { beforeAll, expect, test } from "vitest";
import type { TestCluster } from "../support/cluster/index.ts";
import { startContainerCluster } from "../support/node/index.ts";
import { until } from "../support/wait.ts";
import { etcd } from "../systems/etcd.ts";
import { NODE_COUNT, prepareForDrains, underDaemon, upgradeEveryNode } from "../systems/node-upgrade.ts";
import { patroni } from "../systems/patroni.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

let cluster: TestCluster;
beforeAll(async () => {
  const started = await startContainerCluster({ nodeCount: NODE_COUNT });
  cluster = started;
  return started.stop;
});

test.for([etcd, patroni])("$profile loses no write while every Node is drained", async (system) => {
  const site = await Site.open(cluster, system, "gated");
  try {
    prepareForDrains(site);
    await site.deploy();
    const before = await site.pods();
    const watcher = await cluster.watch(site.namespace);
    const log = await underDaemon(site, async (daemon) => {
      await upgradeEveryNode(site);
      return daemon.seen.stdout;
    });
    await watcher.stop();
    expect(watcher.mostDown(system.workload)).toBe(1);
    for (const { metadata, spec } of before) {
      const visited = watcher.events.filter(({ resource, name }) => resource === "pods" && name === metadata.name);
      expect(visited.some(({ object }) => object.spec.nodeName && object.spec.nodeName !== spec.nodeName)).toBe(true);
    }
    expect(log).toContain('"action":"Switchover"');
    expect(log).not.toContain("DrainUnprotected");
    await expectWhole(site);
  } finally {
    await site.end();
    await until("its Pods to end", async () => (await site.pods()).length === 0);
  }
});
