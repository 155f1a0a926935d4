import { expect, it, onTestFinished } from "vitest";
import { containerCluster } from "../support/node/index.ts";
import { until } from "../support/wait.ts";
import { Site } from "./site.ts";
import { tell } from "./story.ts";
import { vault } from "./vault.ts";

tell(vault, (step) => {
  step("says that a restarted member is sealed, and goes on once it is not", async (site) => {
    site.isAttended = false;
    site.switchImage();
    site.push("Upgrade");
    const watcher = await site.cluster.watch(site.namespace);
    const run = await site.start("reconcile");
    await until("the wait", () => /vault-\d is not ready \(.*Vault is sealed/.test(run.seen.output), 240_000);
    expect((await watcher.sync()).restarts()).toHaveLength(1);
    site.isAttended = true;
    const { code, output } = await run.result;
    expect([code, (await watcher.stop()).mostDown()], output).toEqual([0, 1]);
  });
});

it("vault gated: restarts nothing while a founder has no vote", async () => {
  const site = await Site.open(containerCluster(), vault, "gated");
  onTestFinished(() => site.end());
  const { data } = site.manifest("ConfigMap", "vault");
  data["vault.hcl"] = data["vault.hcl"].replace('storage "raft" {', '$&\n  autopilot_reconcile_interval = "1h"');
  await site.ship("Add vault");
  site.switchImage();
  site.spec.rollout = { progressDeadlineSeconds: 5 };
  site.push("Upgrade");
  const watcher = await site.cluster.watch(site.namespace);
  const { code, output } = await site.pawl("reconcile");
  expect([code, (await watcher.stop()).restarts()], output).toEqual([1, []]);
  expect(output).toContain("vault-1 has no vote yet");
});

it("vault gated: does not count a restarted member that forwards requests but is sent no entries", async () => {
  const site = await Site.open(containerCluster(), vault, "gated");
  onTestFinished(() => site.end());
  await site.deploy();
  const [active] = await vault.leaders(site);
  const standby = (await site.instances()).find((instance) => instance !== active);
  // Open connections stay, but the active member cannot find the standby's next address.
  site.manifest("Service", "vault").spec.selector["statefulset.kubernetes.io/pod-name"] = active;
  await site.ship("Name only the active member");
  await site.kubectl(["delete", "pod", standby]);
  await until("the standby to be Ready", () => site.isReady(standby));
  await site.writer.next();
  await site.pawl("reconcile", "--no-wait");
  const [{ instances, waits }] = site.status().workloads;
  expect(instances.filter(({ available }) => !available).map(({ name }) => name)).toEqual([standby]);
  expect(JSON.stringify(waits)).toMatch(/it is \d{1,3} entries behind/);
});
