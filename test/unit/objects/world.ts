import { NO_OBJECTS } from "../../../src/api/objects.ts";
import { NO_WITNESS } from "../../../src/api/observed.ts";
import { performObjectChanges, settleObjects } from "../../../src/model/objects.ts";
import { planObjects } from "../../../src/plan/objects/index.ts";

const CLUSTER_SCOPED = ["Namespace", "CustomResourceDefinition", "ClusterRole"];
let uids = 0;
const origin = { file: "all.yaml", line: 1, column: 1 };

/** The planner of plain objects on their model, with Workloads reduced to facts. */
export class World {
  objects = NO_OBJECTS;
  attempts = {};
  context = { workloads: [], referenced: new Set(), scaledByPause: new Set() };
  observedWorkloads = {};
  desired;
  /** The server's refusal, by object name. */
  refusals: Record<string, string> = {};

  declare(bodies, policy = {}, workloads: string[] = []) {
    const objects = bodies.map((body) => ({
      apiVersion: body.apiVersion,
      kind: body.kind,
      name: body.metadata.name,
      namespace: CLUSTER_SCOPED.includes(body.kind) ? "" : (body.metadata.namespace ?? "shop"),
      body,
      origin,
    }));
    this.desired = {
      objects,
      operations: [],
      workloads: workloads.map((name) => ({ namespace: "shop", name, origin, annotations: {}, pools: [] })),
      policy: { source: "default", drift: "correct", allowPrune: false, ...policy },
    };
    return this;
  }

  plan() {
    const observed = {
      objects: this.objects,
      attempts: this.attempts,
      workloads: this.observedWorkloads,
      witness: NO_WITNESS,
    };
    return planObjects(this.desired, observed, this.context);
  }

  /** Runs until nothing is left to do, or dies after so many writes. Returns the steps, with their rounds. */
  run(writes = Number.POSITIVE_INFINITY) {
    const steps = [];
    for (let round = 0, left = writes; round < 50; round++) {
      const { first, actions } = this.plan();
      const due = [first ?? [], actions.filter(({ key, token }) => this.attempts[key]?.token !== token)].flat();
      const before = this.objects;
      for (const { key, token, change, step } of due) {
        if (left-- === 0) return steps;
        const output = change.recreate ? undefined : this.refusals[change.object?.name];
        if (output) {
          this.attempts = {
            ...this.attempts,
            [key]: { token, running: false, result: { ok: false, refused: true, output } },
          };
          continue;
        }
        const { objects, outcomes } = performObjectChanges(this.objects, [change], () => `uid-${++uids}`);
        if (outcomes[0].status !== "done") throw new Error(outcomes[0].output);
        this.objects = objects;
        if (step) steps.push({ ...step, round });
      }
      this.objects = settleObjects(this.objects);
      if (due.length === 0 && this.objects === before) return steps;
    }
    throw new Error("the planner never came to rest");
  }

  apply(bodies, policy = {}, workloads: string[] = []) {
    return this.declare(bodies, policy, workloads)
      .run()
      .map(({ action, kind, name }) => `${action} ${kind} ${name}`);
  }

  /** A new process remembers neither its attempts nor its applies. */
  restart() {
    this.attempts = {};
    for (const key of Object.keys(this.objects.live)) this.edit(key, { applied: undefined });
  }

  /** Changes a live object from outside; with no fields, deletes it. */
  edit(key: string, fields?: object) {
    const { [key]: before, ...others } = this.objects.live;
    this.objects = { ...this.objects, live: fields ? { ...others, [key]: { ...before, ...fields } } : others };
  }

  see(fields: object) {
    this.objects = { ...this.objects, ...fields };
    return this;
  }

  get codes() {
    return this.plan().waits.map(({ code }) => code);
  }

  get names() {
    return Object.keys(this.objects.live)
      .map((key) => key.split("/").at(-1))
      .sort();
  }
}
