import { describe, expect, test } from "vitest";
import {
  Branch,
  CLUSTER,
  FIRST,
  instance,
  NOON,
  pod,
  record,
  SECOND,
  standing,
  step,
  view,
  workload,
} from "./samples.ts";

function stalledOn(problem, more = {}) {
  const condition = problem ? `not ready (${problem})` : "not ready";
  const report = workload({
    phase: "Stalled",
    available: 1,
    instances: [instance("db-0"), instance("db-1", { available: false, condition })],
    waits: [{ code: "NotAvailable", kind: "progress", message: `db-0 waits: db-1 is ${condition}` }],
  });
  return {
    standing: standing({ phase: "Stalled", workloads: [report] }),
    view: view({ pods: { "db-1": pod({ readySince: undefined, running: !problem, problem, ...more }) } }),
  };
}

function draining(said) {
  const waits = [{ code: "HookFailing", kind: "progress", message: `db-1 is draining: ${said}` }];
  return { standing: standing({ phase: "Progressing", workloads: [workload({ phase: "Progressing", waits })] }) };
}

function exposed(message) {
  return { standing: standing({ workloads: [workload({ atRisk: { code: "ClusterUnhealthy", message } })] }) };
}

test("the first pass writes every file, and the second nothing", async () => {
  const branch = new Branch();
  const first = await branch.pass({ subject: "Add db", steps: [step({ action: "Create" })] });
  expect([...branch.files.keys()].sort()).toEqual([
    "README.md",
    "cluster.json",
    "history.json",
    "snapshot.json",
    "status.json",
    "workloads/shop/db.md",
  ]);
  expect(first.subject).toBe("Converged at a1a1a1a: Create shop/db-1");
  expect(first.message).toContain(`\n\nPawl-Commit: ${FIRST}\nPawl-Phase: Converged\n`);
  expect(await branch.pass()).toBeUndefined();
});

describe("nothing is committed for", () => {
  test.each([
    ["a record's version", {}, { view: view({ recordVersion: "42" }) }],
    [
      "the progress clock",
      { view: view({ record: record({ progressAt: 1 }) }) },
      { view: view({ record: record({ progressAt: 2 }) }) },
    ],
    ["a later readiness", {}, { view: view({ pods: { "db-1": pod({ readySince: NOON }) } }) }],
    ["another address of the cluster", {}, { cluster: { ...CLUSTER, description: "in-cluster" } }],
    ["a pull's next try", stalledOn("ErrImagePull: not found"), stalledOn("ImagePullBackOff: Back-off pulling")],
    ["a crash loop's next crash", stalledOn("CrashLoopBackOff"), stalledOn("Error: exit code 1")],
    ["a crash loop's next start", stalledOn("CrashLoopBackOff"), stalledOn(undefined)],
    ["a hook's timestamp", draining("2030-01-02T12:00:01.5Z busy"), draining("2030-01-03T00:10:44.25Z busy")],
    ["a timestamp in what puts a system at risk", exposed("12:00:01 no quorum"), exposed("12:10:44 no quorum")],
    ["a hook's duration", draining("timed out after 1m2.5s"), draining("timed out after 950ms")],
    ["a hook's source port", draining("read tcp 10.0.0.1:40112->db"), draining("read tcp 10.0.0.1:51000->db")],
  ])("%s", async (_, before, after) => {
    const branch = new Branch();
    await branch.pass(before);
    expect(await branch.pass(after)).toBeUndefined();
  });
});

describe("a commit is made, once, for", () => {
  test.each([
    ["a new commit that changes nothing", {}, { commit: SECOND }],
    ["a Pod that was replaced", {}, { view: view({ pods: { "db-1": pod({ uid: "pod-2" }) } }) }],
    ["a Pod that turned unready", {}, { view: view({ pods: { "db-1": pod({ readySince: undefined }) } }) }],
    ["a changed record", {}, { view: view({ record: record({ declared: "m2" }) }) }],
    ["the first sign of a problem", stalledOn(undefined), stalledOn("CrashLoopBackOff")],
    ["another kind of problem", stalledOn("ImagePullBackOff"), stalledOn("CrashLoopBackOff")],
    ["the same problem in a new Pod", stalledOn("ImagePullBackOff"), stalledOn("ImagePullBackOff", { uid: "pod-2" })],
    ["a drain's progress", draining("12 shards left"), draining("7 shards left")],
  ])("%s", async (_, before, after) => {
    const branch = new Branch();
    await branch.pass(before);
    expect(await branch.pass(after)).toBeDefined();
    expect(await branch.pass(after)).toBeUndefined();
  });
});

describe("drift", () => {
  const fields = [{ field: "data.mode", manager: "kubectl-edit" }];
  const drift = { kind: "ConfigMap", namespace: "shop", name: "settings", change: "edited", fields };

  test("that is corrected is recorded once for each time, and listed until the next commit", async () => {
    const branch = new Branch();
    await branch.pass();
    const subject = "Converged at a1a1a1a: Drift corrected: ConfigMap shop/settings was edited: data.mode";
    expect((await branch.pass({ drift: [drift, drift] })).subject).toContain(subject);
    expect(branch.status.drift).toEqual([{ ...drift, state: "corrected", seenAt: "2030-01-02T12:02:00Z" }]);
    expect(branch.files.get("README.md")).toContain("data.mode (by kubectl-edit)");
    expect(await branch.pass()).toBeUndefined();
    expect((await branch.pass({ drift: [drift] })).subject).toContain(subject);
    await branch.pass({ commit: SECOND });
    expect(branch.status.drift).toEqual([]);
  });

  test("that is only reported is recorded when it appears and when it goes", async () => {
    const branch = new Branch();
    const open = { drift: [drift], standing: standing({ drift: [drift] }) };
    expect((await branch.pass(open)).subject).toContain("Drift found");
    expect(await branch.pass(open)).toBeUndefined();
    await branch.pass({ ...open, commit: SECOND });
    expect(branch.status.drift).toMatchObject([{ state: "open", seenAt: "2030-01-02T12:01:00Z" }]);
    expect((await branch.pass({ commit: SECOND })).subject).toContain("Drift corrected");
    expect(await branch.pass({ commit: SECOND })).toBeUndefined();
  });
});

test("the subjects tell the cluster's story", async () => {
  const branch = new Branch();
  const error = {
    severity: "error",
    code: "UnknownField",
    message: "unknown field replica",
    file: "db.yaml",
    line: 4,
    column: 3,
  };
  const suspended = view({}, { suspensions: [{ workload: "shop/db", reason: "disk swap", since: NOON }] });
  const passes = [
    { steps: [step({ action: "Create" }), step({ action: "Update", kind: "Service", instance: undefined })] },
    { commit: SECOND, subject: "Try 2.0", steps: [step()], ...stalledOn("ImagePullBackOff") },
    { commit: SECOND, invalid: true, upheld: FIRST, diagnostics: [error] },
    { subject: "Thank @someone for #12" },
    { view: suspended },
    {},
  ];
  const subjects = [];
  for (const pass of passes) subjects.push((await branch.pass(pass)).subject);
  expect(subjects).toEqual([
    "Converged at a1a1a1a: 2 steps (1 Create, 1 Update)",
    "Stalled at b2b2b2b: shop/db: db-0 waits: db-1 is not ready (ImagePullBackOff)",
    "Invalid at b2b2b2b: db.yaml:4:3: unknown field replica",
    "Converged at a1a1a1a: Thank @ someone for # 12",
    "Converged at a1a1a1a: shop/db is suspended: disk swap",
    "Converged at a1a1a1a: shop/db is resumed",
  ]);
});

test("an invalid commit names the upheld one, and keeps the snapshot if there is none", async () => {
  const branch = new Branch();
  await branch.pass({ commit: SECOND, invalid: true, upheld: FIRST });
  expect(branch.status).toMatchObject({ commit: SECOND, upheld: FIRST, phase: "Invalid", workloads: [{ name: "db" }] });
  expect(branch.files.get("README.md")).toContain("goes on upholding `a1a1a1a`");
  const snapshot = branch.files.get("snapshot.json");
  expect(JSON.parse(snapshot).commit).toBe(FIRST);
  const nothing = { commit: SECOND, invalid: true, standing: undefined, view: undefined };
  await branch.pass(nothing);
  expect(branch.files.get("snapshot.json")).toBe(snapshot);
  expect(await branch.pass(nothing)).toBeUndefined();
});

test("only the pages of Workloads that changed are written, and those of removed ones go", async () => {
  const branch = new Branch();
  const [db, bus, cache] = ["db", "bus", "cache"].map((name) => workload({ name }));
  await branch.pass({ standing: standing({ workloads: [bus, cache, db] }) });
  branch.files.set("NOTES.md", "ours");
  const change = await branch.pass({ standing: standing({ workloads: [bus, { ...db, available: 1 }] }) });
  expect([...change.write.keys()].filter((path) => path.startsWith("workloads/"))).toEqual(["workloads/shop/db.md"]);
  expect(change.remove).toEqual(["workloads/shop/cache.md"]);
});
