import { modelNode } from "../../../src/model/index.ts";
import { partsOf as partsOfModel, systemOf } from "../../../src/model/state.ts";
import { applyStatefulSet } from "../../../src/model/stateful-set.ts";
import { random } from "./random.ts";
import { merge, statefulSetOf } from "./repository.ts";

const DB = { namespace: "default", name: "db" };

function partsOf(simulation, instance) {
  return Object.values(simulation.state.workloads).find(({ sets, pods }) => sets[instance] ?? pods[instance]);
}

function changeNode({ state }, name, change) {
  state.nodes = state.nodes.map((node) => (node.name === name ? { ...node, ...change } : node));
}

function changeSet(simulation, instance, change) {
  const sets = partsOf(simulation, instance)?.sets;
  if (sets?.[instance]) sets[instance] = { ...sets[instance], ...change };
}

/** What can happen to the cluster behind pawl's back. Each takes the words of its line, and a YAML value after them. */
export const EVENTS = {
  /** The instance is not Ready, on any revision, until `recover`. */
  unready: (simulation, [instance]) => void simulation.podProblems.set(instance, "readiness probe failing"),
  /** The instance's Pod crashes, whatever label it is given, and so does any other of its present revision. */
  crash(simulation, [instance]) {
    const { uid, revision } = partsOf(simulation, instance)?.pods[instance] ?? {};
    for (const cause of [uid, revision]) simulation.podProblems.set(`${instance}@${cause}`, "CrashLoopBackOff");
  },
  unschedulable: (simulation, [instance]) => void simulation.podProblems.set(instance, "Unschedulable: no room"),
  recover(simulation, [instance]) {
    for (const key of [...simulation.podProblems.keys()])
      if (!instance || key.split("@")[0] === instance) simulation.podProblems.delete(key);
  },
  /** A node drain asks for the Pod. */
  async evict(simulation, [instance]) {
    const parts = partsOf(simulation, instance);
    const uid = parts?.pods[instance]?.uid;
    const outcome = uid && (await simulation.cluster.perform({ type: "EvictPod", workload: parts, instance, uid }));
    return outcome?.status === "done" ? "evicted" : `refused: ${outcome?.output ?? "it has no Pod"}`;
  },
  /** The Pod goes, whatever the budget says. */
  lose(simulation, [instance]) {
    const pods = partsOf(simulation, instance)?.pods;
    if (pods?.[instance]) pods[instance] = { ...pods[instance], terminating: true };
  },
  /** The kubelet restarts a container of the Pod, which then reads its configuration anew. */
  bounce(simulation, [instance]) {
    const pods = partsOf(simulation, instance)?.pods;
    if (pods?.[instance]) pods[instance] = { ...pods[instance], restarts: (pods[instance].restarts ?? 0) + 1 };
  },
  /** Only the node of the instance's Pod can mount its volumes. With `unknown`, pawl may not look. */
  pin(simulation, [instance, unknown]) {
    const { claims, pods } = partsOf(simulation, instance);
    const matchFields = [{ key: "metadata.name", operator: "In", values: [pods[instance].node] }];
    const reach = unknown ? undefined : { nodeSelectorTerms: [{ matchFields }] };
    for (const [name, claim] of Object.entries(claims))
      if (claim.instance === instance) claims[name] = { ...claim, reach };
  },
  /** The StatefulSet controller cannot create the instance's next Pod. */
  forbid: (simulation, [instance]) => changeSet(simulation, instance, { problem: "exceeded quota" }),
  edit: (simulation, [instance]) =>
    changeSet(simulation, instance, {
      drift: [{ field: "spec.template.spec.containers[main].image", manager: "kubectl-set" }],
    }),
  /** Someone edits the Pod's `label`, `cpu` or `image`. */
  patch(simulation, [instance, what]) {
    const pods = partsOf(simulation, instance)?.pods;
    const field = {
      label: "metadata.labels.tier",
      cpu: "spec.containers[main].resources.requests.cpu",
      image: "spec.containers[main].image",
    }[what];
    const resources = what === "cpu" ? { resources: { main: { requests: { cpu: "9" } } } } : {};
    if (pods?.[instance])
      pods[instance] = { ...pods[instance], ...resources, drift: [{ field, manager: "kubectl-edit" }] };
  },
  scale: (simulation, [instance, replicas]) =>
    changeSet(simulation, instance, { replicas: Number(replicas), scaledBy: "kubectl" }),
  delete(simulation, [kind, name]) {
    for (const parts of Object.values(simulation.state.workloads)) {
      if (kind === "record") Object.assign(parts, { record: undefined, recordVersion: undefined });
      else delete parts[`${kind}s`][name];
    }
    if (kind === "record") simulation.invariants.reset();
  },
  /** Another tool applies the StatefulSet `db`, with a patch over what it applied last. It names no partition. */
  apply(simulation, _words, patch) {
    const { state } = simulation;
    const parts = partsOfModel(state, DB);
    const { partition } = parts.statefulSet ?? {};
    simulation.appliedBefore = simulation.applied;
    simulation.applied = merge(simulation.applied, patch);
    systemOf(state, DB).statefulSet = "db";
    applyStatefulSet(state, parts, "db", JSON.parse(JSON.stringify(statefulSetOf("db", simulation.applied))));
    if (partition && parts.statefulSet.partition === 0) parts.statefulSet = { ...parts.statefulSet, partition };
  },
  /** That tool applies what it had applied before the last time, as `helm rollback` does. */
  rollback(simulation) {
    const [present, earlier = present] = [simulation.applied, simulation.appliedBefore];
    simulation.applied = earlier;
    EVENTS.apply(simulation, [], {});
    simulation.appliedBefore = present;
  },
  /** Someone changes the live StatefulSet `db`: any field of what pawl observes. */
  tamper({ state }, _words, change) {
    const parts = partsOfModel(state, DB);
    const set = parts.statefulSet;
    if (set?.uid) parts.statefulSet = { ...set, ...change, generation: set.generation + 1, settled: false };
  },
  /** Someone deletes the StatefulSet `db`, and leaves its Pods. */
  orphan({ state }) {
    const parts = partsOfModel(state, DB);
    if (parts.statefulSet?.uid) parts.statefulSet = { ...parts.statefulSet, terminating: true };
  },
  /** A claim that pawl did not make. */
  claim(simulation, [name], fields) {
    const parts = partsOfModel(simulation.state, DB);
    const claim = {
      uid: `uid-${name}`,
      owner: "none",
      bound: true,
      storageClass: "standard",
      requested: "1Gi",
      capacity: "1Gi",
    };
    parts.claims[name] = { ...claim, ...parts.claims[name], mountedBy: undefined, ...fields };
  },
  /** The hook fails until `mend`, or for so many `seconds`. */
  fail: ({ hookFailures, state }, words, { seconds = Number.POSITIVE_INFINITY } = {}) =>
    void hookFailures.set(words.join(" "), state.now + seconds * 1000),
  mend: (simulation, words) =>
    void (words.length > 0 ? simulation.hookFailures.delete(words.join(" ")) : simulation.hookFailures.clear()),
  /** pawl's calls of the hook about this instance are lost on their way, until `reachable`. */
  unreachable: ({ unreachable }, words) => void unreachable.add(words.join(" ")),
  reachable: ({ unreachable }) => void unreachable.clear(),
  leader(simulation, [instance]) {
    const parts = partsOf(simulation, instance);
    if (!parts?.pods[instance]) return;
    const { roles, sharded } = simulation.state.systems[`default/${parts.name}`];
    const poolOf = (name) => parts.sets[name]?.stamp.pool;
    for (const name of Object.keys(roles)) if (!sharded || poolOf(name) === poolOf(instance)) delete roles[name];
    roles[instance] = "leader";
  },
  /** For so many seconds, `switchover` succeeds and the leader wins the election that follows. */
  reelects(simulation, [seconds]) {
    simulation.reelectsUntil = simulation.state.now + seconds * 1000;
  },
  /** The system gives the instance a role other than the last. */
  role(simulation, [instance, role]) {
    simulation.state.systems[`default/${partsOf(simulation, instance).name}`].roles[instance] = role;
  },
  /** Each pool of the Workload elects a leader, whatever its manifest says. */
  shards({ state }, [name]) {
    state.systems[`default/${name}`].sharded = true;
  },
  /** Adds a node, or changes its `labels`, `taints`, `ready` or `cordoned`. */
  node(simulation, [name], change) {
    const { state } = simulation;
    if (!state.nodes.some((node) => node.name === name)) state.nodes = [...state.nodes, modelNode(name)];
    changeNode(simulation, name, change);
    if (change?.cordoned === false) simulation.drains.callOff(name);
  },
  remove({ state }, [name]) {
    state.nodes = state.nodes.filter((node) => node.name !== name);
  },
  snapshot({ state }, [name, readiness]) {
    state.volumeSnapshots = { ...state.volumeSnapshots, [`default/${name}`]: readiness };
  },
  /** `Infeasible`, `Deferred`, `unsupported`, `rounded` or `fine`. */
  resizes(simulation, [how]) {
    simulation.state.canResize = how !== "unsupported";
    simulation.roundsResizes = how === "rounded";
    simulation.resizeTrouble = ["Infeasible", "Deferred"].includes(how) ? how : undefined;
  },
  /** Admission refuses a Pod that asks for more CPU than this. With no number, it refuses none. */
  limit(simulation, [cpu]) {
    simulation.mostCpu = Number(cpu ?? Number.POSITIVE_INFINITY);
  },
  /** An autoscaler sets a Deployment's replicas. */
  autoscale({ state }, [name, replicas]) {
    const key = `apps/Deployment/default/${name}`;
    const scale = { replicas: Number(replicas), pods: Number(replicas) };
    state.objects = {
      ...state.objects,
      live: { ...state.objects.live, [key]: { ...state.objects.live[key], scale, autoscaled: true } },
    };
  },
  suspend: (simulation, [name]) =>
    simulation.cluster.suspend({ workload: name && `default/${name}`, reason: "an incident", since: 0 }),
  resume: async (simulation) => void (await simulation.cluster.resume(undefined)),
  /** The cluster is replaced by an empty one; the status branch stays. */
  rebuild: (simulation) => simulation.boot(simulation.state.now + 1000),
  /** The status branch is lost. */
  forget(simulation) {
    simulation.witness = { operations: {}, records: {} };
  },
  policy(simulation, _words, policy) {
    simulation.policy = { ...simulation.policy, ...policy };
  },
  /** The odds of `kill`, `fails`, `lands` and `stale`, from `seed`; `writers: 2` adds a second writer. */
  faults(simulation, _words, faults) {
    simulation.faults = faults;
    simulation.dice = random(faults?.seed ?? 0);
    simulation.budgetDice = random(~(faults?.seed ?? 0));
    simulation.processes = Array.from({ length: faults?.writers ?? 1 }, () => simulation.spawn());
  },
  hurry(simulation) {
    simulation.hurried = true;
  },
  /** Time passes while pawl is not running. */
  async sleep(simulation, [seconds]) {
    const end = simulation.state.now + Number.parseInt(seconds, 10) * 1000;
    while (simulation.state.now < end) await simulation.cluster.waitForChange(end);
  },
};
