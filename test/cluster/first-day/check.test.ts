import { describe, expect, it } from "vitest";
import { at, sharedCluster, until } from "../../support/cluster/index.ts";
import { documentOf } from "../../support/documents.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { merge, statefulSetOf } from "../../support/simulation/repository.ts";
import { gating, helmSite } from "../../support/sites/helm-site.ts";

const cluster = sharedCluster();
const exec = (...command) => ({ exec: { command } });
const HOOKS = {
  memberId: exec("id"),
  role: exec("role"),
  healthy: exec("healthy", "$(PAWL_MEMBER_ID)"),
  clusterHealthy: exec("whole", "$(PAWL_PEERS)"),
  switchover: exec("promote", "$(PAWL_CANDIDATE)"),
};

async function site(onFinished) {
  const db = await helmSite(onFinished);
  await db.install(databaseChart(), "replicaCount=3", "auth.enabled=true");
  const password = atob((await db.get("secrets", "db-auth")).data.root);
  const faults = {};
  const calls = await cluster.serveHooks(db.namespace, ({ pod, command: [program, ...args] }) => {
    if (program === "sh") return { exitCode: args.at(-1) === "promote" ? 0 : 3 };
    const usual = {
      id: `m${pod.at(-1)}`,
      role: pod === "db-2" ? "primary" : "replica",
      healthy: `well, by ${password}`,
      whole: "",
    };
    return faults[`${program} ${pod}`] ?? usual[program];
  });
  const edit = (hooks = {}) =>
    db.write({ "db.yaml": JSON.stringify(gating({ roles: ["replica", "primary"], hooks: { ...HOOKS, ...hooks } })) });
  edit();
  const check = async (code) => {
    const result = await db.here(["check", "db", "-o", "json"]);
    expect([result.code, result.output.includes(password)], result.output).toEqual([code, false]);
    return documentOf("check", result).workloads[0];
  };
  return { ...db, faults, calls, edit, check };
}

describe.concurrent("pawl check", () => {
  it.for(["before its first commit", "once it is gated"])(
    "runs the work tree's asking hooks %s, and writes nothing",
    async (when, { onTestFinished }) => {
      const db = await site(onTestFinished);
      if (when === "once it is gated") {
        db.repository.commit({ "db.yaml": JSON.stringify(gating()) });
        await db.reconcile();
        db.edit();
      }
      const requests = db.countRequests();
      const { instances, programs, gate } = await db.check(0);
      expect(instances.map(({ hooks }) => hooks.flatMap(({ value }) => value ?? []))).toEqual([
        ["m0", "replica"],
        ["m1", "replica"],
        ["m2", "primary"],
      ]);
      expect([programs, gate]).toMatchObject([
        [{ program: "promote", state: "found" }],
        { open: true, instance: "db-1" },
      ]);
      const commands = db.calls.filter(({ pod }) => pod === "db-1").map(({ command }) => command.join(" "));
      expect(commands).toEqual(["id", "role", "healthy m1", expect.stringMatching(/^whole db-0.*,db-1.*,db-2/)]);
      expect(db.calls.filter(({ command }) => command[0] === "promote")).toEqual([]);
      expect(requests().filter(({ write, subresource }) => write && subresource !== "exec")).toEqual([]);
      expect((await db.here(["check"])).stdout).toMatch(
        /healthy +passes +\d+ ms +well, by .*An instance could go down now\./s,
      );
    },
  );

  it("says why no instance could go down, and what is wrong with a hook", async ({ onTestFinished }) => {
    const db = await site(onTestFinished);
    db.faults["healthy db-0"] = { exitCode: 1, stderr: "lagging" };
    expect((await db.check(1)).gate).toMatchObject({
      open: false,
      waits: expect.arrayContaining([expect.objectContaining({ message: expect.stringMatching(/db-0.*lagging/) })]),
    });
    db.faults["healthy db-0"] = undefined;

    db.faults["whole db-0"] = db.faults["whole db-1"] = db.faults["whole db-2"] = { exitCode: 1, stderr: "no quorum" };
    expect(JSON.stringify((await db.check(1)).gate)).toMatch(/"open":false.*no quorum/);
    db.edit({ clusterHealthy: undefined, switchover: exec("promot") });
    expect((await db.here(["check"])).stdout).toContain("The switchover hook would fail: db-0 has no program promot.");

    db.edit({ clusterHealthy: undefined });
    db.faults["role db-1"] = "follower";
    expect((await db.check(1)).instances[1].hooks[1].output).toBe(
      "follower (that is none of the roles replica, primary)",
    );
    db.faults["role db-1"] = undefined;

    await cluster.setPod(db.namespace, "db-0", { ready: false });
    await until("db-0 to be unready", async () => (await db.set()).status.readyReplicas === 2);
    expect(JSON.stringify((await db.check(1)).gate)).toMatch(/"open":false.*db-0/);
  });

  it("asks a Workload's siblings too, and says what another tool's budget costs", async ({ onTestFinished }) => {
    const db = await site(onTestFinished);
    const { api } = cluster;
    const { spec } = await db.get("statefulsets", "db");
    await api.create(at("poddisruptionbudgets", db.namespace), {
      metadata: { name: "theirs" },
      spec: { maxUnavailable: 1, selector: spec.selector },
    });
    await api.apply(merge(statefulSetOf("read", { replicas: 1 }), { metadata: { namespace: db.namespace } }));
    await cluster.podReady(db.namespace, "read-0");
    const workload = (name) =>
      JSON.stringify(
        merge(gating(), {
          metadata: { name },
          spec: { statefulSet: name, rollout: { group: "shop" }, hooks: { healthy: exec("healthy") } },
        }),
      );
    db.write({ "db.yaml": workload("db"), "read.yaml": workload("read") });
    expect((await db.check(0)).ungatedDrains).toMatch(
      /^another tool applies its disruption budget theirs.*readiness alone/,
    );

    db.faults["healthy read-0"] = { exitCode: 1, stdout: "behind" };
    expect((await db.check(1)).gate.waits).toMatchObject([{ message: expect.stringMatching(/read-0 .*behind/) }]);
  });

  it("runs nothing for a pull request, or for a name that the work tree lacks", async ({ onTestFinished }) => {
    const db = await site(onTestFinished);
    const proposed = await db.here(["check"], { GITHUB_EVENT_NAME: "pull_request_target" });
    expect(proposed).toMatchObject({ code: 1, stderr: expect.stringContaining("never runs for a pull request") });
    expect(await db.here(["check", "bd"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("has no Workload"),
    });
    expect(db.calls).toEqual([]);
  });
});
