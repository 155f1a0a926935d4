import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { documentOf } from "../../support/documents.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { pawl, scratch, startPawl } from "../../support/pawl.ts";
import { gating, helmSite, outlastDeadline, reconcileToStall } from "../../support/sites/helm-site.ts";
import { plainProject } from "../../support/sites/plain-project.ts";

const cluster = sharedCluster();
const BAD = "db:broken";

async function gated(onFinished, rollout = {}, helm = {}) {
  const db = await helmSite(onFinished, helm);
  await db.install(databaseChart({ defaults: { replicaCount: 3 } }));
  db.declare([gating({ rollout })]);
  return db;
}

/** It is given no repository and no `--name`. */
const flagsOf = ({ namespace, kubeconfig }) => [`${namespace}/db`, "--kubeconfig", kubeconfig];

async function wait(site, ...flags) {
  const result = await pawl(["wait", ...flagsOf(site), "-o", "json", ...flags]);
  return { exit: result.code, ...documentOf("wait", result) };
}

const briefly = (site) => wait(site, "--timeout", "300ms");
const UNSEEN = { exit: 2, phase: "Progressing", why: { code: "NotSeen" } };

describe.concurrent("pawl wait", () => {
  it.for([3, 4])("follows Helm %i through a bad upgrade, a rollback and a good one", async (major, context) => {
    const db = await gated(context.onTestFinished, {}, { major });
    const upgrade = (image) => db.helm("upgrade", "db", "./database", `--set=image=${image}`);
    await db.startDaemon();
    expect(await wait(db)).toMatchObject({ exit: 0, phase: "Converged", replicas: 3, updated: 3, ready: 3 });

    await upgrade(BAD);
    const [stalled] = await Promise.all([pawl(["wait", ...flagsOf(db)]), outlastDeadline(db)]);
    expect(stalled.code, stalled.output).toBe(1);
    const told = [`template.spec.containers[db].image: db:1 → ${BAD}`, `helm rollback db --namespace ${db.namespace}`];
    for (const line of told) expect(stalled.stdout).toContain(line);
    await until("the status to explain the stall", () => db.status().stalls?.[0]?.help);
    const { stdout } = await db.run("status");
    for (const line of told) expect(stdout).toContain(line);
    expect(stdout).not.toMatch(/none has changed it|revert/);

    await db.helm("rollback", "db");
    expect(await wait(db)).toMatchObject({ exit: 0 });
    expect(await db.images()).toEqual(["db:1", "db:1", "db:1"]);
    await upgrade("db:2");
    expect(await wait(db)).toMatchObject({ exit: 0 });
    expect(await db.images()).toEqual(["db:2", "db:2", "db:2"]);
    await until("the standstill to go", async () => !(await db.get("configmaps", "pawl-standstill-db")));
  });

  it("takes no success and no stall for a change that pawl has not seen", async ({ onTestFinished }) => {
    const db = await gated(onTestFinished);
    expect(await briefly(db)).toMatchObject(UNSEEN);
    await db.reconcile();
    await db.upgrade(`image=${BAD}`);
    expect(await briefly(db)).toMatchObject({ ...UNSEEN, updated: 0 });
    await reconcileToStall(db);
    const applied = { by: `Helm release ${db.namespace}/db`, changes: [{ before: "db:1", after: BAD }] };
    expect(await briefly(db)).toMatchObject({ exit: 1, updated: 1, ready: 2, why: { pod: { name: "db-2" }, applied } });
    await db.upgrade(`image=${BAD}`, "replicaCount=2");
    expect(await briefly(db)).toMatchObject({ exit: 2, phase: "Progressing" });
    await db.upgrade("image=db:2");
    expect(await briefly(db)).toMatchObject(UNSEEN);
  });

  it("ends at a hold, and at a suspension until that is lifted", async ({ onTestFinished }) => {
    const db = await gated(onTestFinished, { paused: true });
    await db.reconcile();
    expect(await wait(db)).toMatchObject({ exit: 0 });
    await db.upgrade("image=db:2");
    await db.reconcile();
    expect(await wait(db)).toMatchObject({ exit: 2, phase: "Held", why: { code: "RolloutPaused" } });
    await db.quietPass();

    await db.upgrade("image=db:3");
    await db.run("suspend", "db");
    const state = ["--state-namespace", db.flags[db.flags.indexOf("--state-namespace") + 1]];
    expect(await wait(db, ...state)).toMatchObject({ exit: 2, phase: "Held", why: { code: "Suspended" } });
    await db.run("resume", "db");
    expect(await wait(db, ...state, "--timeout", "300ms")).toMatchObject(UNSEEN);
  });

  it("fails on a StatefulSet that pawl refuses, and on a name that is nobody's", async ({ onTestFinished }) => {
    const db = await helmSite(onTestFinished);
    await db.install(databaseChart(), "updateStrategy.rollingUpdate.partition=0");
    db.declare([gating()]);
    await db.reconcile(1);
    expect(await wait(db)).toMatchObject({ exit: 1, why: { code: "PartitionDeclared" } });
    expect(await pawl(["wait", `${db.namespace}/bd`, "--kubeconfig", db.kubeconfig])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("has no Workload bd"),
    });
  });

  it("needs only to list and watch three kinds in the namespace", async ({ onTestFinished }) => {
    const db = await gated(onTestFinished);
    await db.reconcile();
    const { kubeconfig, subject, api } = await cluster.user(db.namespace, "pipeline");
    const pipeline = { namespace: db.namespace, kubeconfig };
    expect(await pawl(["wait", ...flagsOf(pipeline)])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Cannot read \w+ in namespace/),
    });
    const [metadata, verbs] = [{ name: "pipeline" }, ["list", "watch"]];
    const rules = [
      { apiGroups: [""], resources: ["configmaps", "pods"], verbs },
      { apiGroups: ["apps"], resources: ["statefulsets"], verbs },
    ];
    await db.api.create(db.path("roles"), { metadata, rules });
    await db.api.create(db.path("rolebindings"), {
      metadata,
      roleRef: { kind: "Role", ...metadata },
      subjects: [subject],
    });
    await until("the account to be let in", () => api.list(db.path("pods")));
    expect(await wait(pipeline)).toMatchObject({ exit: 0 });
  });

  it("follows a Workload with a template of its own, also as the Action", async ({ onTestFinished }) => {
    const site = await plainProject("wait", onTestFinished);
    const declare = (image) => {
      const template = { spec: { containers: [{ name: "db", image }] } };
      site.declare([{ ...gating(), spec: { replicas: 2, template } }]);
    };
    const action = async () => {
      const outputs = join(scratch(), "outputs");
      const inputs = { MODE: "wait", WORKLOAD: `${site.namespace}/db`, KUBECONFIG: site.kubeconfig };
      const env = Object.fromEntries(Object.entries(inputs).map(([name, value]) => [`PAWL_INPUT_${name}`, value]));
      const job = { GITHUB_EVENT_NAME: "release", GITHUB_REPOSITORY: "acme/shop", GITHUB_OUTPUT: outputs };
      return { ...(await pawl(["action"], { env: { ...env, ...job } })), outputs: readFileSync(outputs, "utf8") };
    };
    declare("db:1");
    await site.reconcile();
    expect(await action()).toMatchObject({ code: 0, outputs: expect.stringContaining("\nConverged\n") });

    await cluster.setPod(site.namespace, "db-1-0", { ready: false });
    await until("db-1 to be down", async () => (await briefly(site)).ready === 1);
    const waiting = await startPawl(["wait", ...flagsOf(site)]);
    await until("its progress", () => waiting.seen.stderr.includes("2/2 updated, 1/2 ready; db-1-0 is not ready"));
    await cluster.setPod(site.namespace, "db-1-0", {});
    expect(await waiting.result).toMatchObject({ code: 0 });

    declare(BAD);
    await reconcileToStall(site);
    expect(await action()).toMatchObject({ code: 1, stdout: expect.stringMatching(/^::error .*has stalled/) });
    expect((await wait(site)).why).not.toHaveProperty("applied");
  });
});
