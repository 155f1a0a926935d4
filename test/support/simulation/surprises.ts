/** Notices the first thing that a plan could not have seen, which ends its promise. docs/command-line.md lists them. */
export class Surprises {
  /** How many steps were taken before it. */
  first = undefined;
  planning = false;
  /** The faults that the last plan was shown. */
  known = new Set();
  finished = new Set();
  unseenLeaders = new Set();
  unscheduled = [];
  ended = new Set();

  constructor(simulation) {
    this.simulation = simulation;
  }

  /** Until `planned`, every fault is one that the plan is shown. */
  plans(view) {
    const { systems } = this.simulation.state;
    const workloads = Object.entries(view.workloads);
    const pods = workloads.flatMap(([key, { pods }]) =>
      Object.entries(pods).map(([name, pod]) => ({ key, name, pod })),
    );
    this.known = new Set(pods.flatMap(({ pod }) => (pod.problem ? pod.uid : [])));
    this.unscheduled = pods
      .filter(({ pod }) => pod.problem?.startsWith("Unschedulable"))
      .map(({ key, name, pod }) => ({ key, name, uid: pod.uid, claims: claimsOf(view.workloads[key], name) }));
    const lastHooks = Object.values(systems).flatMap(({ lastHooks }) => Object.entries(lastHooks));
    this.finished = new Set(lastHooks.map((entry) => entry.join(" ")));
    const hasLeader = (key) => Object.values(systems[key]?.roles ?? {}).includes("leader");
    const unasked = workloads.filter(([key, { record }]) => !record?.probes.role && hasLeader(key));
    this.unseenLeaders = new Set(unasked.map(([, { name }]) => name));
    this.first = undefined;
    this.planning = true;
  }

  planned({ workloads, operations }) {
    this.planning = false;
    this.ended = new Set(operations.filter(hasTimedOut).map(({ name }) => name));
    // Where placement waits for a missing Pod, only its volume knows which node that will return to.
    if (workloads.some(({ waits }) => waits.some(({ code }) => code === "PlacementUnknown"))) this.first = 0;
  }

  /** Passes a fault on. */
  unlessKnown(key, fault) {
    if (fault === undefined) return undefined;
    if (this.planning) this.known.add(key);
    else if (!this.known.has(key)) this.note();
    return fault;
  }

  hookRuns(workload, { hook, part, subject, accepted }) {
    // A plan asks no `until`, so it cannot know that a hook from before it has come to its end.
    if (part === "until" && !accepted && this.finished.has(`${subject} ${hook}`)) this.note();
    // Nor does it run a hook that is not merged yet, so it cannot know who leads.
    if (hook === "role" && !this.planning && this.unseenLeaders.has(workload.name)) this.note();
  }

  /** Of the things that may let the scheduler place a Pod after all, a plan foresees only a claim that is made anew. */
  ticked() {
    for (const { key, name, uid, claims } of this.unscheduled) {
      const parts = this.simulation.state.workloads[key];
      const pod = parts?.pods[name];
      if (pod?.uid === uid && pod.node !== undefined && claimsOf(parts, name) === claims) this.note();
    }
  }

  /** A plan cannot know how long work takes, and so not at which step an Operation runs out of time. */
  roundEnded({ operations }, stepsBefore) {
    if (operations.some((one) => hasTimedOut(one) && !this.ended.has(one.name))) this.note(stepsBefore);
  }

  note(steps = this.simulation.steps.length) {
    this.first ??= steps;
  }
}

function claimsOf({ claims }, name) {
  return Object.values(claims)
    .flatMap(({ instance, uid }) => (instance === name ? uid : []))
    .join();
}

function hasTimedOut({ message }) {
  return message?.startsWith("timed out");
}
