import { expect, test } from "vitest";
import { upgradeNodes } from "../support/cluster/drain.ts";
import { at, startCluster } from "../support/cluster/index.ts";
import { DrainSite, HOOKS } from "../support/sites/drain-site.ts";

test.for(["gated", "template"])(
  "every Node is drained safely although the daemon is killed at each of its writes: %s",
  async (form, { onTestFinished }) => {
    const cluster = await startCluster({ nodes: {} });
    onTestFinished(cluster.stop);
    const site = await DrainSite.open(cluster, onTestFinished);
    const nodes = await site.addNodes(3);
    await site.deploy(site.database(form, { drains: "HandOver", hooks: HOOKS }));

    // A hook that only asks is no write, and one whose success was not recorded must get through the second time.
    const writes = new Set<string>();
    const killAtNewWrite = (proxy, kill) => {
      proxy.landed = ({ path, body }) => {
        if (/ (healthy|role) |\/events/.test(path) || writes.has(path + body)) return;
        writes.add(path + body);
        kill();
        void proxy.close();
      };
    };
    let isOver = false;
    const lives = async () => {
      while (!isOver) {
        const daemon = await site.startDaemon(killAtNewWrite);
        await Promise.race([daemon.result, upgrade]);
        await cluster.api.patch(at("leases", site.namespace, `pawl-${site.namespace}`), {
          spec: { holderIdentity: null },
        });
      }
    };
    const upgrade = site
      .becomesEvictable("db-0", false)
      .then(() => upgradeNodes(cluster, nodes))
      .finally(() => (isOver = true));
    await Promise.all([upgrade, lives()]);
    console.log(`${writes.size} kills`);
    expect(writes.size).toBeGreaterThan(10);
    expect([site.overlaps, site.lostLeaders]).toEqual([[], []]);
  },
);
