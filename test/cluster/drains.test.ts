import { beforeAll, describe, it } from "vitest";
import { drain, upgradeNodes } from "../support/cluster/drain.ts";
import { at, startCluster, type TestCluster, until } from "../support/cluster/index.ts";
import { pawl } from "../support/pawl.ts";
import { DrainSite, HOOKS } from "../support/sites/drain-site.ts";
import { image, node, uid } from "../support/stage/index.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await startCluster({ nodes: {} });
  return cluster.stop;
});

const HAND_OVER = { drains: "HandOver", hooks: HOOKS };
const switchovers = ({ system }) => system.deeds.filter(({ hook }) => hook === "switchover");

/** Three instances on three Nodes, which a daemon has found whole. */
async function running(onTestFinished, documentsOf: (site: DrainSite) => object) {
  const site = await DrainSite.open(cluster, onTestFinished);
  const nodes = await site.addNodes(3);
  await site.deploy(documentsOf(site));
  const daemon = await site.startDaemon();
  await until("the daemon to hear from all", () => daemon.seen.stdout.includes('"phase":"Converged"'));
  if (site.documents.db.drains) await site.becomesEvictable("db-0", false);
  await site.whole();
  return { site, nodes, daemon };
}

/** An upgrade by surge: all old Nodes are cordoned, and then drained at once. */
async function replaceNodes(site: DrainSite, old: string[]) {
  const fresh = await site.addNodes(old.length);
  await Promise.all(old.map((name) => cluster.cordon(name)));
  await Promise.all(old.map((name) => drain(cluster, name)));
  return fresh;
}

describe.concurrent("a node drain", () => {
  it("takes a second member too early when pawl is off, and does not hang", async ({ expect, onTestFinished }) => {
    const site = await DrainSite.open(cluster, onTestFinished);
    const nodes = await site.addNodes(3);
    await site.deploy(site.database("gated", { hooks: ["healthy"] }));
    await replaceNodes(site, nodes);
    expect(site.overlaps).not.toEqual([]);
  });

  it("waits for each member to catch up, under a chart's budget and with all Nodes cordoned first", async ({
    expect,
    onTestFinished,
  }) => {
    const { site, nodes } = await running(onTestFinished, (site) => ({
      ...site.database("gated", { hooks: ["healthy"] }),
      "budget/db": { minAvailable: 2 },
    }));

    const fresh = await replaceNodes(site, nodes);
    await site.whole();
    expect(site.overlaps).toEqual([]);
    expect(fresh).toEqual(expect.arrayContaining(Object.values(await site.pods("db", node))));
  });

  it.for(["gated", "template"])(
    "never takes the leader under HandOver, one Node at a time: %s",
    async (form, { expect, onTestFinished }) => {
      const { site, nodes } = await running(onTestFinished, (site) => site.database(form, HAND_OVER));
      const before = await site.pods("db", uid);
      await site.becomesEvictable("db-0", false);
      await upgradeNodes(cluster, nodes);
      await site.whole();
      expect([site.overlaps, site.lostLeaders]).toEqual([[], []]);
      for (const [instance, now] of Object.entries(await site.pods("db", uid))) expect(now).not.toBe(before[instance]);
    },
  );

  it("moves a follower first when every member's Node is cordoned, and then hands over", async ({
    expect,
    onTestFinished,
  }) => {
    const { site, nodes, daemon } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    const leaders = await site.nodeOf("db-0");
    await site.addNodes(3);
    for (const name of [...nodes.filter((one) => one !== leaders), leaders]) await cluster.cordon(name);
    await until("the warning", () => daemon.seen.stdout.includes("no member on an open node can take over"));
    for (const name of [...nodes.filter((one) => one !== leaders), leaders]) await drain(cluster, name);
    await site.whole();
    expect([site.overlaps, site.lostLeaders]).toEqual([[], []]);
  });

  it("restarts nothing for a cordon, and protects the new leader once it is lifted", async ({
    expect,
    onTestFinished,
  }) => {
    const { site } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    const [before, cordoned] = [await site.pods("db", uid), await site.nodeOf("db-0")];
    await cluster.cordon(cordoned);
    await site.becomesEvictable("db-0");
    expect(switchovers(site).map(({ subject }) => subject)).toEqual(["db-0"]);
    await cluster.cordon(cordoned, false);
    await site.becomesEvictable((await site.leaders("db"))[0], false);
    expect(await site.pods("db", uid)).toEqual(before);
  });

  it("takes its turn in a rollout", async ({ expect, onTestFinished }) => {
    const { site } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    const [first, drained] = [(await site.pods("db", uid))["db-2"], await site.nodeOf("db-0")];
    site.commit({ "set/db": { image: "v2" } });
    await until("the first restart", async () => (await site.pods("db", uid))["db-2"] !== first);
    await drain(cluster, drained);
    await site.whole();
    expect([site.overlaps, site.lostLeaders]).toEqual([[], []]);
    expect(Object.values(await site.pods("db", image))).toEqual(["db:v2", "db:v2", "db:v2"]);
  });

  it("waits for a member with a local volume to come back to its Node", async ({ expect, onTestFinished }) => {
    const { site } = await running(onTestFinished, (site) =>
      site.database("gated", HAND_OVER, { volume: "1Gi", class: "local" }),
    );
    const before = await site.pods("db", node);
    await drain(cluster, before["db-0"]);
    const second = drain(cluster, before["db-2"]);
    await until("the reason", () => /db-0/.test(site.status().workloads[0].atRisk.message));
    expect(await site.isEvictable("db-2")).toBe(false);
    await cluster.cordon(before["db-0"], false);
    await second;
    await cluster.cordon(before["db-2"], false);
    await site.whole();
    expect([site.overlaps, site.lostLeaders]).toEqual([[], []]);
    expect(await site.pods("db", node)).toEqual(before);
  });

  it("goes on with a warning when nobody takes over within the deadline", async ({ expect, onTestFinished }) => {
    const { site, daemon } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    const usual = site.system.intercept;
    site.system.intercept = (words, call) =>
      words[0] === "switchover" ? { exitCode: 1, stdout: "no" } : usual(words, call);
    site.commit({ db: { rollout: { progressDeadlineSeconds: 8 } } });
    await site.whole();
    await drain(cluster, await site.nodeOf("db-0"));
    await until("the warning", () => daemon.seen.output.includes("no other member has taken over within 8s"));
    expect(site.calls.some(({ command }) => command.includes("switchover"))).toBe(true);
  });

  it("takes one member at a time from the StatefulSets of a release", async ({ expect, onTestFinished }) => {
    const { site, nodes } = await running(onTestFinished, ({ template }) => ({
      db: { statefulSet: "db", hooks: ["healthy"] },
      "set/db": { replicas: 1, release: "pg", template },
      read: { statefulSet: "read", hooks: ["healthy"] },
      "set/read": { replicas: 2, release: "pg", template },
    }));
    await replaceNodes(site, nodes);
    await site.whole();
    expect(site.overlaps).toEqual([]);
  });
});

describe.concurrent("a budget that pawl has closed", () => {
  it("opens when the daemon stops with no standby", async ({ expect, onTestFinished }) => {
    const { site, daemon } = await running(onTestFinished, (site) =>
      site.database("template", { ...HAND_OVER, hooks: [...HOOKS, "clusterHealthy"] }),
    );
    daemon.child.kill("SIGTERM");
    expect((await daemon.result).code).toBe(0);
    expect((await site.get("poddisruptionbudgets", "db")).status.disruptedPods).toBeUndefined();
    await site.becomesEvictable("db-0");
  });

  it("stays closed when a standby takes over", async ({ expect, onTestFinished }) => {
    const { site, daemon } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    const standby = await site.startDaemon();
    await until("it to stand by", () => standby.seen.output.includes("standing by"));
    const [allowed, following] = [new Set(), new AbortController()];
    await cluster.api.follow(at("poddisruptionbudgets", site.namespace), following.signal, (_, { status }) =>
      allowed.add(status.disruptionsAllowed),
    );
    daemon.child.kill("SIGTERM");
    await daemon.result;
    await until("it to lead", async () => /^pawl_leader 1/m.test(await standby.metrics()));
    following.abort();
    expect([...allowed]).toEqual([0]);
  });

  it("opens by itself when the daemon is gone for good", async ({ expect, onTestFinished }) => {
    const { site, daemon } = await running(onTestFinished, (site) => site.database("gated", HAND_OVER));
    site.commit({ db: { rollout: { progressDeadlineSeconds: 20 } } });
    await site.whole();
    await site.becomesEvictable("db-0", false);
    daemon.child.kill("SIGKILL");
    await drain(cluster, await site.nodeOf("db-0"), 90);
    expect(switchovers(site)).toEqual([]);
  });

  it("stays closed after a run that has seen a fault, but not to a Pod that is down", async ({
    expect,
    onTestFinished,
  }) => {
    const site = await DrainSite.open(cluster, onTestFinished);
    await site.addNodes(3);
    await site.deploy(site.database("gated", { hooks: ["healthy", "clusterHealthy"] }));
    await site.becomesEvictable("db-0");
    const usual = site.system.intercept;
    site.system.intercept = (words, call) =>
      words[0] === "clusterHealthy" ? { exitCode: 1, stdout: "one copy left" } : usual(words, call);
    const { output } = await pawl(["reconcile", ...site.flags]);
    expect(output).toMatch(/cannot lose a member now: .*one copy left.*budget db is closed/s);
    expect(await site.isEvictable("db-0")).toBe(false);

    const { "db-1": down } = await site.pods("db", uid);
    await cluster.setPod(site.namespace, down, { ready: false });
    await site.becomesEvictable("db-1");
    await cluster.setPod(site.namespace, down, { ready: true });
    await cluster.podReady(site.namespace, "db-1");
    site.system.intercept = usual;
    await site.reconcile();
    await site.becomesEvictable("db-0");
  });

  it("follows a fault at rest, and the daemon says why", async ({ expect, onTestFinished }) => {
    const { site, daemon } = await running(onTestFinished, (site) =>
      site.database("gated", { hooks: ["healthy"], healthIntervalSeconds: 1 }),
    );
    const gauge = `pawl_workload_at_risk{namespace="${site.namespace}",workload="db"`;
    expect(await daemon.metrics()).toContain(`${gauge},reason=""} 0`);
    site.sick.add("db-1");
    await site.becomesEvictable("db-0", false);
    await until(
      "the status",
      () => site.status().workloads[0].atRisk.message === "db-1 is not healthy (exit code 1: behind)",
    );
    expect(await daemon.metrics()).toContain(`${gauge},reason="NotHealthy"} 1`);
    site.sick.clear();
    await site.becomesEvictable("db-0");
  });
});
