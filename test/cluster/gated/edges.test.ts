import { afterAll, describe, expect, it } from "vitest";
import { at, isReady, startCluster, until } from "../../support/cluster/index.ts";
import { pawl } from "../../support/pawl.ts";
import { statefulSetOf } from "../../support/simulation/repository.ts";
import { image, node, type Stage, stageFor, uid } from "../../support/stage/index.ts";

const GATED = { db: { statefulSet: "db" }, "set/db": { replicas: 3, volume: "1Gi" } };
const codesOf = ({ waits, workloads = [] }) =>
  [...waits, ...workloads.flatMap((one) => one.waits)].map(({ code }) => code);
const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
const pathOf = ({ namespace }: Stage, resource: string, name = "") => at(resource, namespace, name);

async function deploy(stage: Stage, documents: object) {
  stage.commit(documents);
  await stage.reconcile();
}

describe("a gated StatefulSet with configuration", () => {
  const stage = stageFor("edges");

  it("shows none of pawl's own marks in a diff", async () => {
    await deploy(stage, { ...GATED, "config/settings": { a: "1" } });
    const { live, offline } = await stage.change({ "set/db": { config: "settings" } });
    expect(live.steps[0].diff.length).toBeGreaterThan(0);
    expect(JSON.stringify([live.steps, offline.steps])).not.toMatch(/gated-by|partition/);
  });

  it("restarts a Pod whose container has read a value that is then reverted", async () => {
    await stage.change({ "config/settings": { a: "2" }, db: { rollout: { canary: 1 } } });
    const { status } = await stage.get("pods", "db-1");
    const containerStatuses = status.containerStatuses.map((one) => ({ ...one, restartCount: 1 }));
    await stage.cluster.api.patch(`${pathOf(stage, "pods", "db-1")}/status`, { status: { containerStatuses } });
    const { watcher } = await stage.change({ "config/settings": { a: "1" }, db: { rollout: null } }, { stale: true });
    expect(watcher.restarts("db")).toEqual(["db-2", "db-1"]);
  });

  it("is left as it is, with its configuration, while it is suspended", async () => {
    const brake = async (verb) => {
      const flags = stage.flags.slice(0, stage.flags.indexOf("--repo"));
      expect((await pawl([verb, `${stage.namespace}/db`, ...flags])).code).toBe(0);
    };
    const edits = async () => [
      image((await stage.get("statefulsets", "db")).spec.template),
      (await stage.get("configmaps", "settings")).data.a,
    ];
    await brake("suspend");
    const patch = { spec: { template: { spec: { containers: [{ name: "main", image: "db:fix" }] } } } };
    await stage.cluster.api.request(
      "PATCH",
      pathOf(stage, "statefulsets", "db"),
      patch,
      "application/strategic-merge-patch+json",
    );
    await stage.cluster.api.patch(pathOf(stage, "configmaps", "settings"), { data: { a: "fix" } });
    await stage.reconcile();
    expect(await edits()).toEqual(["db:fix", "fix"]);
    await brake("resume");
    const { watcher } = await stage.reconcile();
    expect([await edits(), watcher.restarts("db")]).toEqual([["db:v1", "1"], []]);
  });

  it("is created again around its Pods for a claim template's label, a Service and a selector", async () => {
    const set = uid(await stage.get("statefulsets", "db"));
    const { watcher } = await stage.change({ "set/db": { image: "v2", claimLabels: { chart: "2" } } });
    expect([watcher.restarts("db"), watcher.mostDown("db")]).toEqual([["db-2", "db-1", "db-0"], 1]);
    expect(uid(await stage.get("statefulsets", "db"))).not.toBe(set);

    const marks = { "pawl.dev/recreate": "true" };
    const moved = await stage.change({ "set/db": { marks, serviceName: "peers", podManagementPolicy: "Parallel" } });
    expect(moved.watcher.mostDown("db")).toBe(1);
    expect(Object.values(await stage.pods("db", ({ spec }) => spec.subdomain))).toEqual(["peers", "peers", "peers"]);

    const tier = { tier: "data" };
    await stage.change({ "set/db": { labels: tier } });
    await stage.change({ "set/db": { selector: { matchLabels: { app: "db", ...tier } } } });
    const plain = await stage.change({ "set/db": { labels: null, selector: null } });
    expect([plain.watcher.restarts("db"), plain.watcher.mostDown("db")]).toEqual([["db-2", "db-1", "db-0"], 1]);

    stage.commit({ "set/db": { volume: null } });
    const refused = await stage.reconcile({ code: 1 });
    expect([codesOf(refused.status), refused.watcher.deleted("pods")]).toEqual([
      expect.arrayContaining(["ImmutableField"]),
      [],
    ]);
    await stage.change({ "set/db": { volume: "1Gi" } });
  });

  it("keeps a post-upgrade Job and a later wave waiting outside its window, and the run ends well", async () => {
    const job = {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name: "after", annotations: { "helm.sh/hook": "post-upgrade" } },
      spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "job:1" }] } } },
    };
    const windows = [{ from: inHours(6), to: inHours(7), timeZone: "UTC" }];
    const followers = async () =>
      [await stage.get("jobs", "after"), await stage.get("configmaps", "later")].map(Boolean);
    stage.repo.commit({ "job.json": JSON.stringify(job) });
    stage.commit({
      db: { rollout: { windows } },
      "set/db": { image: "v3" },
      "config/later": { wave: 1 },
    });
    const { status } = await stage.reconcile();
    expect([codesOf(status).sort(), await followers()]).toEqual([
      ["EarlierWave", "OutsideWindow"],
      [false, false],
    ]);
    await deploy(stage, { db: { rollout: null } });
    expect(await followers()).toEqual([true, true]);
  });

  it("is handed back in mid-rollout by the commit that consents to it", async () => {
    await deploy(stage, { db: { rollout: { canary: 1 } }, "set/db": { image: "v4" } });
    stage.repo.commit({ "db.json": null }, "Hand db back\n\nPawl-Allow-Prune: true");
    await stage.reconcile();
    expect((await stage.get("statefulsets", "db")).metadata.annotations).not.toHaveProperty(["pawl.dev/gated-by"]);
  });
});

describe("a StatefulSet whose template spells out what the server drops or fills in", () => {
  const stage = stageFor("defaults");

  it("is adopted with no restart in the plan", async () => {
    const probe = { httpGet: { port: 80 }, initialDelaySeconds: 0, timeoutSeconds: 0, periodSeconds: 0 };
    const container = { name: "main", image: "db:v1", tty: false, stdin: false, readinessProbe: probe };
    const spec = {
      ...{ hostIPC: false, hostPID: false, hostNetwork: false, serviceAccount: "default", priorityClassName: "" },
      containers: [
        { ...container, ports: [{ containerPort: 80, hostPort: 0 }], securityContext: { privileged: false } },
      ],
      volumes: [{ name: "token", projected: { sources: [{ serviceAccountToken: { path: "token" } }] } }],
    };
    const fields = { replicas: 2, template: { spec } };
    const set = JSON.parse(JSON.stringify(statefulSetOf("db", fields)));
    await stage.cluster.api.create(pathOf(stage, "statefulsets"), set);
    await until("its Pods", async () => (await stage.get("statefulsets", "db")).status.availableReplicas === 2);
    const { live } = await stage.change({ db: { statefulSet: "db" }, "set/db": fields }, { stale: true });
    expect(live.steps.map(({ action }) => action)).toEqual(["Adopt", "Adopt"]);
  });
});

describe("a gated StatefulSet under an autoscaler", () => {
  const stage = stageFor("asleep");

  it("stays at zero once that has put it there", async () => {
    await deploy(stage, GATED);
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "StatefulSet", name: "db" };
    const autoscaler = { metadata: { name: "keda-hpa-db" }, spec: { scaleTargetRef, minReplicas: 3, maxReplicas: 3 } };
    await stage.cluster.api.create(pathOf(stage, "horizontalpodautoscalers"), autoscaler);
    const path = `${pathOf(stage, "statefulsets", "db")}/scale`;
    await stage.cluster.api.request("PUT", `${path}?fieldManager=keda`, {
      ...(await stage.cluster.api.get(path)),
      spec: {},
    });
    await until("its Pods to go", async () => Object.keys(await stage.pods("db")).length === 0);
    const { steps } = await stage.reconcile();
    expect([steps, (await stage.get("statefulsets", "db")).spec.replicas]).toEqual([[], 0]);
  });
});

describe("a single replica under a budget that wants one available", () => {
  const stage = stageFor("lonely");

  it("is said to wait in the plan, and stalls with the remedy", async () => {
    await deploy(stage, { ...GATED, "set/db": { replicas: 1 }, "budget/db": { minAvailable: 1 } });
    const { live, offline, log } = await stage.change({ "set/db": { image: "v2" } }, { code: 1 });
    for (const told of [JSON.stringify(live), JSON.stringify(offline), log])
      expect(told).toContain("add a replica, or loosen");
    const { watcher } = await stage.change({ "budget/db": { minAvailable: 0 } });
    expect(watcher.restarts("db")).toEqual(["db-0"]);
  });
});

describe("a backup that takes longer than its timeout", () => {
  const stage = stageFor("long-hook");

  it("runs once, to its end", async () => {
    const handlers = {
      beforeRollout: { exec: { command: ["dbctl", "backup", "$(PAWL_INSTANCE)"] }, timeoutSeconds: 1 },
    };
    await deploy(stage, { db: { statefulSet: "db", handlers }, "set/db": { replicas: 1 } });
    stage.commit({ "set/db": { image: "v2" } });
    let finish: () => void;
    const finished = new Promise<void>((resolve) => (finish = resolve));
    stage.system.intercept = () => finished;
    const meanwhile = async (_watcher, { seen }) => {
      await until("it to be overdue", () => seen.stderr.includes("has run for longer than its 1s"));
      finish();
    };
    const { watcher } = await stage.reconcile({ meanwhile });
    expect([stage.calls.length, watcher.restarts("db")]).toEqual([1, ["db-0"]]);
  });

  it("is not started again by a run that cannot see it, which learns of its end by its until probe", async () => {
    const probe = { exec: { command: ["dbctl", "backed-up"] } };
    stage.commit({ db: { handlers: { beforeRollout: { until: probe } } }, "set/db": { image: "v3" } });
    let done = false;
    const backups = () => stage.calls.filter(({ command }) => command[1] === "backup").length;
    stage.system.intercept = ([word]) => (word === "backup" ? new Promise(() => {}) : { exitCode: done ? 0 : 1 });
    const killed = async (_watcher, { seen, child }) => {
      await until("it to be overdue", () => seen.stderr.includes("has run for longer than its 1s"));
      child.kill("SIGTERM");
    };
    await stage.reconcile({ code: 2, meanwhile: killed });
    const meanwhile = async (_watcher, { seen }) => {
      await until("the next run to wait", () => seen.stderr.includes("may still be running"));
      done = true;
    };
    const { watcher } = await stage.reconcile({ meanwhile });
    expect([backups(), watcher.restarts("db")]).toEqual([2, ["db-0"]]);
  });
});

describe("a StatefulSet that an operator manages with no owner reference", () => {
  const stage = stageFor("operated");

  it.each([
    [
      "zalando",
      { application: "spilo", "cluster-name": "acid-db", team: "acid" },
      "tester",
      "Zalando's postgres-operator",
    ],
    ["other", {}, "redis-operator", "the operator redis-operator"],
  ])("is refused by name: %s", async (name, labels, manager, told) => {
    const set = JSON.parse(JSON.stringify({ ...statefulSetOf(name, { replicas: 1 }), metadata: { name, labels } }));
    await stage.cluster.api.request("POST", `${pathOf(stage, "statefulsets")}?fieldManager=${manager}`, set);
    stage.commit({ [name]: { statefulSet: name } });
    expect((await stage.reconcile({ code: 1 })).log).toContain(`StatefulSet ${name} belongs to ${told}`);
  });
});

describe("a scale-in under whenScaled: Delete, past a Pod that stays down", () => {
  const stage = stageFor("claims-above");

  it("leaves no claim behind", async () => {
    await deploy(stage, {
      ...GATED,
      "set/db": { ...GATED["set/db"], persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } },
    });
    await stage.cluster.setPod(stage.namespace, "db-1", { ready: false });
    await until("db-1 to be down", async () => !isReady(await stage.get("pods", "db-1")));
    await deploy(stage, { "set/db": { replicas: 1 } });
    const claims = await stage.cluster.api.list(pathOf(stage, "persistentvolumeclaims"));
    expect(claims.map(({ metadata }) => metadata.name)).toEqual(["data-db-0"]);
  });
});

describe.each([
  ["a gated StatefulSet", "set/db", { statefulSet: "db" }],
  ["a Workload with a template", "db", {}],
])("%s on a cordoned node", (_form, template, db) => {
  const stage = stageFor("cordon", ownCluster);

  it("is restarted where its volume can follow, and waits where it cannot", async () => {
    const rollout = { progressDeadlineSeconds: 2 };
    const cordoned = async (patch, code) => {
      const [host] = Object.values(await stage.pods("db", node));
      await stage.cluster.cordon(host);
      const run = await stage.change(patch, { code, stale: true });
      await stage.cluster.cordon(host, false);
      return run;
    };
    stage.commit({ db });
    await deploy(stage, { [template]: { replicas: 1, volume: "1Gi" } });
    expect((await cordoned({ [template]: { image: "v2" } }, 0)).watcher.restarts("db")).toEqual(["db-0"]);

    const [claim] = await stage.cluster.api.list(pathOf(stage, "persistentvolumeclaims"));
    const values = Object.values(await stage.pods("db", node));
    const nodeSelectorTerms = [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values }] }];
    await stage.cluster.api.patch(at("persistentvolumes", "", claim.spec.volumeName), {
      spec: { nodeAffinity: { required: { nodeSelectorTerms } } },
    });
    stage.commit({ db: { rollout } });
    const { live, watcher } = await cordoned({ [template]: { image: "v3" } }, 1);
    expect(JSON.stringify(live)).toContain(
      "is cordoned, and no other node that would take it can mount claim data-db-0",
    );
    expect(watcher.deleted("pods")).toEqual([]);
  });
});

let started: ReturnType<typeof startCluster> | undefined;
function ownCluster() {
  started ??= startCluster();
  return started;
}
afterAll(async () => (await started)?.stop());
