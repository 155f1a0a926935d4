import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect } from "vitest";
import { absentWorkload, type ClusterView } from "../../../src/api/observed.ts";
import { formatJson, nextStatus, readStatusBranch } from "../../../src/status/index.ts";

export const NOON = Date.parse("2030-01-02T12:00:00Z");
export const [FIRST, SECOND] = ["a1".repeat(20), "b2".repeat(20)];
export const CLUSTER = { id: "cluster-1", description: "production" };

export function instance(name, more = {}) {
  const well = { state: "active", membership: "joined", available: true, condition: "available" };
  return { name, pool: "", ...well, revision: "r1", updated: true, ...more };
}

export function workload(more = {}) {
  return {
    namespace: "shop",
    name: "db",
    phase: "Converged",
    replicas: 2,
    available: 2,
    updated: 2,
    stopped: false,
    pools: [{ name: "", mode: "Spread", replicas: 2, revision: "r1", spreads: [] }],
    instances: [instance("db-0"), instance("db-1")],
    overrides: [],
    waits: [],
    ...more,
  };
}

export function operation(more = {}) {
  return {
    namespace: "shop",
    name: "grow",
    workload: "db",
    type: "HorizontalScaling",
    phase: "Succeeded",
    digest: "d1",
    participants: [{ name: "db-1", part: "add", done: true, condition: "available" }],
    startedAt: NOON - 60_000,
    finishedAt: NOON - 1000,
    ...more,
  };
}

export function standing(more = {}) {
  const nothing = { operations: [], objects: [], waits: [], drift: [], diagnostics: [] };
  return { phase: "Converged", moving: false, workloads: [workload()], ...nothing, ...more };
}

export function step(more = {}) {
  return {
    action: "Replace",
    kind: "Workload",
    namespace: "shop",
    name: "db",
    instance: "db-1",
    reason: "new image",
    ...more,
  };
}

export function record(more = {}) {
  return {
    version: 1,
    naming: "Flat",
    retention: { whenScaled: "Retain", whenDeleted: "Retain" },
    probes: {},
    declared: "m1",
    targets: [{ pool: "", revision: "r1" }],
    revisions: { r1: { template: { spec: { activeDeadlineSeconds: 9007199254740993n } }, volumes: [], configs: [] } },
    instances: [{ name: "db-1", ordinal: 1, pool: "", state: "active", membership: "joined", bootstrap: "new" }],
    overrides: [],
    operations: [],
    finished: [],
    ...more,
  };
}

export function pod(more = {}) {
  const ready = { readySince: NOON - 5000, running: true, hasRun: true };
  return { uid: "pod-1", revision: "r1", createdAt: NOON - 9000, ...ready, resources: {}, ...more };
}

export function view(db = {}, more = {}): ClusterView {
  const found = { ...absentWorkload({ namespace: "shop", name: "db" }), record: record(), recordVersion: "41" };
  return {
    workloads: { "shop/db": { ...found, pods: { "db-1": pod() }, ...db } },
    objects: { live: {} },
    volumeSnapshots: {},
    canResize: true,
    suspensions: [],
    ...more,
  };
}

/** A status branch in memory. Each pass is a minute after the last, and goes through the stored bytes. */
export class Branch {
  files = new Map<string, string>();
  reads: string[] = [];
  now = NOON;

  async read() {
    const get = (path) => this.reads.push(path) && this.files.get(path);
    return readStatusBranch(Object.assign(new Map(this.files), { get }));
  }

  async pass(more = {}) {
    this.now += 60_000;
    const quiet = { diagnostics: [], standing: standing(), view: view(), drift: [], steps: [] };
    const input = { now: this.now, name: "default", cluster: CLUSTER, commit: FIRST, ...quiet, ...more };
    const { status, change } = nextStatus(await this.read(), input);
    expectValid("status", status);
    for (const [path, content] of change?.write ?? []) this.files.set(path, content);
    for (const path of change?.remove ?? []) this.files.delete(path);
    return change && { ...change, subject: change.message.split("\n")[0] };
  }

  get status() {
    return JSON.parse(this.files.get("status.json"));
  }
}

/** The published schemas admit new fields. These do not, so a field that they fail to describe is found. */
const validators = Object.fromEntries(
  ["plan", "status"].map((name) => {
    const text = readFileSync(new URL(`../../../schemas/${name}.schema.json`, import.meta.url), "utf8");
    const closed = JSON.parse(text, (_, node) => (node?.properties ? { ...node, additionalProperties: false } : node));
    return [name, new Ajv({ allErrors: true, allowUnionTypes: true }).compile(closed)];
  }),
);

export function expectValid(schema: "plan" | "status", document) {
  const validate = validators[schema];
  validate(JSON.parse(formatJson(document)));
  expect(validate.errors ?? []).toEqual([]);
}
