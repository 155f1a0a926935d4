import { brokenImage, emptyCluster, forecast, ModelCluster } from "../../../src/model/index.ts";
import { endAttempt, probeActions } from "../../../src/plan/index.ts";
import { Executor } from "../../../src/reconcile/cluster/executor.ts";
import { lostRecords, recordsOf } from "../../../src/status/snapshot.ts";
import { CommandRules } from "./command-rules.ts";
import { DrainRules } from "./drain-rules.ts";
import { connect, unreached } from "./faulty-cluster.ts";
import { GatedRules } from "./gated-rules.ts";
import { Invariants } from "./invariants.ts";
import { random } from "./random.ts";
import { load } from "./repository.ts";
import { Surprises } from "./surprises.ts";
import { Violation } from "./violation.ts";

const EPOCH = 1_700_000_000_000;
const MOST_ROUNDS = 6000;
export const HELD = new AbortController().signal;

/** The real executor and engine on the model, with faults that a scenario or a seed chooses. */
export class Simulation {
  invariants = new Invariants(this);
  gated = new GatedRules(this);
  commands = new CommandRules(this);
  drains = new DrainRules(this);
  surprises = new Surprises(this);
  history = [];
  policy = { source: "default", drift: "correct", allowPrune: true };
  witness = { operations: {}, records: {} };
  /** By instance, or by `instance@uid` and `instance@revision` for a fault that a Pod of a new revision cures. */
  podProblems = new Map();
  /** When each ends, by `hook`, `hook.until` or `reload.files`, alone or before ` instance`, ` cpu N` or ` config VERSION`. */
  hookFailures = new Map();
  /** `hook instance`, where pawl cannot get through to ask. */
  unreachable = new Set();
  reelectsUntil = 0;
  resizeTrouble = undefined;
  mostCpu = Number.POSITIVE_INFINITY;
  faults = undefined;
  dice = random(0);
  writes = 0;
  /** The writes that have succeeded, but for those to the record and to the marks on a budget. */
  deeds = 0;
  /** While nothing is written, it sleeps through more and more of the retries that it is woken for. */
  hurried = false;
  steps = [];

  constructor() {
    this.boot(EPOCH);
  }

  /** Starts on an empty cluster. */
  boot(now) {
    const behaviour = {
      podProblem: (_workload, name, pod, blueprint) =>
        this.surprises.unlessKnown(pod.uid, brokenImage(blueprint) ?? this.podProblem(name, pod)),
      hookFailure: (workload, call) => {
        this.surprises.hookRuns(workload, call);
        const output = this.surprises.unlessKnown(this.callKey(workload, call), this.hookFailure(workload, call));
        return output === undefined ? undefined : { output };
      },
      resizeTrouble: (workload, name) =>
        this.surprises.unlessKnown(`resize ${this.podOf(workload, name).uid}`, this.resizeTrouble),
    };
    const state = { ...emptyCluster(now), prefix: `uid-${now - EPOCH}` };
    state.storageClasses = [
      ...state.storageClasses,
      { name: "fast", expandable: true },
      { name: "fixed", expandable: false },
    ];
    this.behaviour = behaviour;
    this.cluster = new ModelCluster({ source: "default", state, behaviour });
    const tick = this.cluster.waitForChange.bind(this.cluster);
    this.cluster.waitForChange = (until, signal) => {
      const waited = tick(until, signal);
      this.ticked();
      return waited;
    };
    this.invariants.reset();
    this.processes = [this.spawn()];
  }

  ticked() {
    this.gated.watch("tick");
    this.commands.watch();
    this.surprises.ticked();
  }

  podOf({ name }, instance) {
    return this.state.workloads[`default/${name}`].pods[instance];
  }

  /** A plan takes a hook to fail only while the Pods that it is about stay as they are. */
  callKey({ name }, { hook, part, subject }) {
    const { pods } = this.state.workloads[`default/${name}`];
    const about = hook === "clusterHealthy" ? Object.values(pods) : [pods[subject]];
    const stateOf = (pod) => `${pod?.uid} ${pod?.resources.main?.requests?.cpu} ${this.commands.reloads.get(pod?.uid)}`;
    return [hook, part, subject, ...about.map(stateOf)].join(" ");
  }

  /** A Pod that crashes on its revision goes on crashing when it is only labelled with another. */
  podProblem(name, { uid, revision }) {
    const problems = this.podProblems;
    if (problems.size === 0) return undefined;
    const ofRevision = problems.get(`${name}@${revision}`);
    if (ofRevision) problems.set(`${name}@${uid}`, ofRevision);
    return problems.get(name) ?? problems.get(`${name}@${uid}`);
  }

  hookFailure(workload, { hook, part, subject }) {
    const failures = this.hookFailures;
    if (failures.size === 0) return undefined;
    const name = part === "hook" ? hook : `${hook}.${part}`;
    const pod = this.podOf(workload, subject);
    const causes = [
      subject,
      `cpu ${pod?.resources.main?.requests?.cpu}`,
      `config ${this.commands.loaded.get(pod?.uid)}`,
    ];
    const keys = [name, ...causes.map((cause) => `${name} ${cause}`)];
    return keys.some((key) => failures.get(key) > this.state.now) ? `${name}: no` : undefined;
  }

  /** Why admission would refuse a Pod of this blueprint. */
  refusalOf(blueprint) {
    const cpu = blueprint?.template.spec.containers[0].resources?.requests?.cpu;
    return Number(cpu) > this.mostCpu ? `maximum cpu usage per Container is ${this.mostCpu}` : undefined;
  }

  /** The change as a mutating webhook leaves it, or as a system takes it that elects whom it likes. */
  admit(change) {
    if (change.call?.hook === "switchover" && this.reelectsUntil > this.state.now) {
      this.surprises.note();
      return { ...change, call: { ...change.call, candidate: undefined } };
    }
    const rounded = this.roundsResizes && change.type === "ResizePod";
    return rounded ? { ...change, resources: { main: { requests: { cpu: "4" } } } } : change;
  }

  get state() {
    return this.cluster.state;
  }

  get documents() {
    return this.history.at(-1) ?? {};
  }

  spawn(connection = connect(this), attempts = undefined) {
    const onEnded = ({ action, ok }) => {
      if (!ok || !action.step) return;
      this.invariants.view = connection.view;
      this.invariants.stepped(action.step);
      this.steps.push({ ...action.step, round: this.round, at: this.state.now });
    };
    return { connection, executor: new Executor(connection, onEnded, attempts) };
  }

  /** Returns the diagnostics of an invalid commit, which changes nothing. */
  async commit(documents) {
    this.history.push(documents);
    const { manifests, diagnostics } = await load(documents);
    if (!manifests) return diagnostics.filter(({ severity }) => severity === "error");
    this.manifests = manifests;
    return [];
  }

  get desired() {
    return { workloads: [], operations: [], objects: [], ...this.manifests, policy: this.policy };
  }

  /** What `pawl plan` would say now. */
  async forecast() {
    const { cluster, desired, witness } = this;
    const view = await cluster.observe(desired);
    const attempts = {};
    this.surprises.plans(view);
    for (const action of probeActions(view)) {
      attempts[action.key] = endAttempt(
        undefined,
        action,
        unreached(this, action.change) ?? (await cluster.perform(action.change)),
        cluster.now(),
        cluster.now(),
      );
    }
    const foreseen = forecast(desired, { ...view, attempts, witness }, cluster.now());
    this.surprises.planned(foreseen.before);
    return foreseen;
  }

  /** Reconciles until waiting is of no use, or for this many seconds. Returns how things then stand. */
  async run(seconds) {
    const { desired } = this;
    const end = seconds === undefined ? Number.POSITIVE_INFINITY : this.state.now + seconds * 1000;
    this.invariants.accept(desired);
    this.drift = new Map();
    this.diagnostics = new Map();
    // A run is a process of its own, which knows nothing that the last one did not write down.
    this.processes = this.processes.map(() => this.spawn());
    let [stride, writes] = [0, this.writes];
    for (let rounds = 0; rounds < MOST_ROUNDS; rounds++) {
      this.round = (this.round ?? 0) + 1;
      const index = rounds % this.processes.length;
      if (this.processes[index].connection.dead) this.processes[index] = this.spawn();
      const { executor, connection } = this.processes[index];
      const stepsBefore = this.steps.length;
      const { plan, view, atRest, working, wakeAt } = await executor.round(desired, this.witness, HELD);
      this.surprises.roundEnded(plan.standing, stepsBefore);
      for (const one of plan.standing.drift) this.drift.set(`${one.kind} ${one.name}`, one);
      for (const one of plan.standing.diagnostics) this.diagnostics.set(one.message, one);
      await executor.drain();
      if (connection.lagged) this.cluster.state.now += 1;
      if (working || connection.lagged) continue;
      this.publish(plan.standing, view);
      const rests = atRest && (this.state.now >= end || (seconds === undefined && !plan.standing.moving));
      if (rests) this.gated.rested();
      if (rests && (seconds !== undefined || !this.settles())) return plan.standing;
      if (rests) continue;
      // A fault is in doubt for a number of tries, which strides would draw out past the deadline.
      const skips = this.hurried && this.writes === writes && !plan.standing.inDoubt;
      stride = skips ? Math.min(4 * stride + 1000, 60_000) : 0;
      writes = this.writes;
      await executor.wait(Math.min(Math.max(wakeAt, this.state.now + stride), end, this.state.now + 600_000));
    }
    throw new Violation("comes to rest", `still at work after ${MOST_ROUNDS} rounds`);
  }

  /** Lets Kubernetes take a step by itself. False if it has none to take. */
  settles() {
    const before = this.state.now;
    this.cluster.waitForChange(before);
    return this.state.now !== before;
  }

  /** What a push of the status branch would leave there. */
  publish(standing, view) {
    const ended = standing.operations.filter(({ phase, startedAt }) => startedAt !== undefined && phase !== "Running");
    this.witness = {
      operations: {
        ...this.witness.operations,
        ...Object.fromEntries(ended.map(({ name, phase, digest }) => [`default/${name}`, { phase, digest }])),
      },
      records: recordsOf({ view, lostRecords: lostRecords(this.witness.records, view, standing) }),
    };
  }
}
