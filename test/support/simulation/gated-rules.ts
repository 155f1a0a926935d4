import { HELD } from "../../../src/api/stateful-set.ts";
import { isUp } from "./truth.ts";
import { Violation } from "./violation.ts";

const KEY = "default/db";

/**
 * What must hold where the Workload `db` gates a StatefulSet. There Kubernetes deletes and creates the Pods, so this
 * watches the Pods themselves. A change of partition or replicas goes to the other invariants as what it does to them.
 */
export class GatedRules {
  /** By instance: its Pod when last seen, and the last one that went by no act of pawl's. */
  pods = new Map();
  lost = new Map();
  /** By Pod UID. */
  released = new Set();

  constructor(simulation) {
    this.simulation = simulation;
  }

  get parts() {
    const parts = this.simulation.state.workloads[KEY];
    return parts?.statefulSet?.uid ? parts : undefined;
  }

  indexOf(name) {
    return Number(name.split("-").at(-1)) - this.parts.statefulSet.firstOrdinal;
  }

  /** What the StatefulSet controller does to a Pod under these settings. */
  fateOf(name, { replicas, partition = replicas }) {
    const { pods, statefulSet } = this.parts;
    if (this.indexOf(name) >= replicas) return "removed";
    return this.indexOf(name) >= partition && pods[name].revision !== statefulSet.updateHash ? "replaced" : undefined;
  }

  effectsOf(change) {
    if (change.type === "WriteRecord" && change.record.statefulSet) this.checkSpread(change);
    const set = this.parts?.statefulSet;
    if (change.type !== "SteerSet" || change.uid !== set?.uid || change.generation !== set.generation) return [change];
    this.checkScaling(change);
    const { workload, evicts } = change;
    return Object.entries(this.parts.pods).flatMap(([instance, { uid, terminating }]) => {
      const fate = this.fateOf(instance, change);
      if (terminating || !fate || fate === this.fateOf(instance, set)) return [];
      if (fate === "removed") return { type: "ScaleSet", workload, instance, uid, replicas: 0 };
      return {
        type: evicts?.uid === uid ? "EvictPod" : "DeletePod",
        workload,
        instance,
        uid,
        ifDown: !isUp(this.simulation.invariants.view.workloads[KEY].pods[instance]),
      };
    });
  }

  performed(change, effects) {
    for (const { type, uid } of effects)
      if (["ScaleSet", "EvictPod", "DeletePod"].includes(type)) this.released.add(uid);
    if (change.type === "ReleaseSet") this.consented = this.simulation.policy.allowPrune;
    // Whoever consents to a hand-back in mid-join takes on the join: a later takeover counts every Pod as joined.
    if (change.type === "ReleaseSet" && this.consented) this.simulation.invariants.unjoined.clear();
    if (change.type === "SteerSet") this.heldByApply = false;
    if (change.type === "ApplyObject" && change.object.kind === "StatefulSet") this.heldByApply = true;
    if (!change.record?.statefulSet) return;
    const cleared = new Set(change.record.instances.flatMap(({ name, exit }) => (exit?.cleared ? name : [])));
    for (const name of this.cleared ?? []) if (!cleared.has(name)) this.simulation.invariants.forget(KEY, name);
    this.cleared = cleared;
  }

  /** Members come and go one at a time. Founders, those that never ran and a Workload that stops or starts do not. */
  checkScaling({ replicas }) {
    const { statefulSet: set, record } = this.parts;
    const [low, high] = [replicas, set.replicas].sort((a, b) => a - b);
    const members = record.instances.filter(({ name, waking, creating, bootstrap }) => {
      const counts =
        replicas > set.replicas
          ? creating && bootstrap === "existing"
          : this.simulation.invariants.members.has(name) && isUp(this.parts.pods[name]);
      return counts && !waking && this.indexOf(name) >= low && this.indexOf(name) < high;
    });
    if (members.length > 1) throw new Violation("one at a time", `replicas go from ${set.replicas} to ${replicas}`);
  }

  checkSpread({ record, expectedVersion }) {
    const { parts } = this;
    if (!parts?.record || expectedVersion !== parts.recordVersion) return;
    const seen = this.simulation.invariants.view.workloads[KEY].pods;
    for (const { name, revision, restart, waking, formerRevision, stale } of record.instances) {
      const was = parts.record.instances.find((one) => one.name === name);
      const worked = was?.revision && was.readyRevision === was.revision;
      if (
        !worked ||
        !revision ||
        revision === was.revision ||
        revision === formerRevision ||
        !restart ||
        was.restart ||
        waking
      )
        continue;
      const failing = record.instances.find(
        (one) =>
          one.name !== name &&
          one.state === "active" &&
          one.revision === revision &&
          seen[one.name]?.problem &&
          seen[one.name].revision === revision.split("+")[0] &&
          !seen[one.name].terminating,
      );
      if (failing && !stale?.force && Object.values(seen).some(isUp) && seen[name]?.revision !== revision.split("+")[0])
        throw new Violation("no second victim", `${name} gets the revision that fails on ${failing.name}`);
    }
  }

  /** Called after each step of Kubernetes', and each event of the story. */
  watch(cause) {
    const { parts } = this;
    if (!parts) return;
    const { statefulSet: set } = parts;
    // Nothing holds a StatefulSet that is new, or that someone else has steered, until pawl has next seen it.
    if (cause === "tamper" || set.uid !== this.uid) this.held = false;
    if (set.gatedBy && !set.partitionSetBy && !set.scaledBy) [this.held, this.consented] = [true, false];
    this.uid = set.uid;
    for (const [name, pod] of Object.entries(parts.pods)) {
      const before = this.pods.get(name);
      // A member that a hand-back scales away with consent goes with no hook, even if pawl takes over again meanwhile.
      if (this.consented && this.fateOf(name, set) === "removed") {
        this.released.add(pod.uid);
        this.simulation.invariants.forget(KEY, name);
      }
      if (before?.uid !== pod.uid) this.noteCreation(name, pod);
      else if (pod.terminating && !before.terminating && !this.released.has(pod.uid)) this.noteLoss(name, pod, cause);
    }
    this.pods = new Map(Object.entries(parts.pods));
  }

  noteLoss(name, pod, cause) {
    const { statefulSet: set, record } = this.parts;
    const scaledByOthers = this.simulation.applied && this.indexOf(name) >= set.replicas;
    // With consent, the StatefulSet may be applied as declared a moment before pawl takes its name off it.
    const gated = set.gatedBy && !(record?.deleted && this.simulation.policy.allowPrune);
    const guarded = gated || !(this.consented || this.simulation.applied || !this.simulation.documents.db);
    if (cause === "tick" && this.held && guarded && !scaledByOthers && this.fateOf(name, set))
      throw new Violation("nothing ungated", `Kubernetes ended ${name}, which pawl had not let go`);
    const recorded = record?.instances.find((one) => one.name === name)?.revision;
    // One that another tool's apply has scaled away or rolled is not lost, nor is one that rolls after a hand-back.
    const byOthers = scaledByOthers || (!gated && this.fateOf(name, set));
    this.lost.set(name, { ...pod, recorded, set, inPlace: !byOthers && this.isInItsPlace(name, pod) });
  }

  /** Kubernetes knows two revisions, and one partition between them. */
  isInItsPlace(name, { revision }) {
    const { statefulSet: set, pods, record } = this.parts;
    const higher = Object.keys(pods).filter((other) => this.indexOf(other) > this.indexOf(name));
    if (record?.statefulSet?.returnTo || set.partition === undefined) return false;
    if (revision === set.currentHash) return true;
    // Under another tool the hold stays up, so a Pod that has moved falls back.
    if (this.simulation.applied) return false;
    return (
      revision === set.updateHash &&
      higher.every((other) => pods[other].revision === revision) &&
      this.indexOf(name) + higher.length === set.replicas - 1 &&
      this.settledOn === set.updateHash
    );
  }

  noteCreation(name, pod) {
    const { statefulSet: set, record } = this.parts;
    const lost = this.lost.get(name);
    this.lost.delete(name);
    if (!lost?.inPlace || !this.held || !set.gatedBy || lost.revision === pod.revision) return;
    if (this.heldByApply && set.partition === HELD && pod.revision === set.currentHash) return;
    const entry = record?.instances.find((one) => one.name === name);
    const untouched =
      set.generation === lost.set.generation ||
      (entry?.revision === lost.recorded && set.updateHash === lost.set.updateHash);
    if (set.uid === lost.set.uid && untouched && !entry?.restart && !record?.statefulSet?.returnTo)
      throw new Violation("a lost Pod returns as it was", `${name} was ${lost.revision} and is ${pod.revision}`);
  }

  /** Called when a run has come to rest, so that pawl has seen the present template. */
  rested() {
    this.settledOn = this.parts?.statefulSet.updateHash;
  }

  /** Once it has converged. */
  checkAtRest() {
    const { parts } = this;
    const { db, "set/db": declared } = this.simulation.documents;
    if (!parts || !db?.statefulSet) return;
    const { statefulSet: set, pods, claims, budget } = parts;
    const fail = (detail) => {
      throw new Violation("as declared", detail);
    };
    if (Object.keys(pods).length !== set.replicas) fail(`${set.replicas} replicas have ${Object.keys(pods)}`);
    for (const [name, pod] of Object.entries(pods)) {
      if (pod.revision !== set.updateHash || !isUp(pod)) fail(`${name} is outdated or down`);
      const size = set.volumes[0]?.spec.resources.requests.storage;
      if (declared && size && Number.parseInt(claims[`data-${name}`].capacity, 10) < Number.parseInt(size, 10))
        fail(`the claim of ${name} is not ${size}`);
    }
    const size = set.volumes[0]?.spec.resources.requests.storage;
    if (
      Number.parseInt(size, 10) < Number.parseInt(declared?.volume, 10) &&
      !parts.record.overrides.some(({ target }) => target.field === "size")
    )
      fail(`the claim template is still ${size}`);
    if (set.partition !== undefined && set.partition < 2 ** 31 - 1) fail("the next template would not be held");
    const budgets = Number(Boolean(set.hasBudget)) + Number(Boolean(budget));
    if (set.replicas > 0 && budgets !== 1) fail(`its Pods are under ${budgets} disruption budgets`);
  }
}
