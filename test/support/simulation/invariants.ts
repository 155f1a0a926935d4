import { declaredSet, withDeclaredSet } from "../../../src/api/stateful-set.ts";
import { checkGate } from "./gate.ts";
import { isUp, Truth } from "./truth.ts";
import { Violation } from "./violation.ts";

/**
 * Watches every write on its way to the model. It keeps its own account of who is a member and what has run, and
 * asks the record only what an instance is meant to be.
 */
export class Invariants {
  members = new Set();
  draining = new Map();
  identities = new Map();
  starts = new Map();
  restarts = new Set();
  ended = new Set();

  deleting = new Map();
  paused = new Map();
  left = new Set();
  deletions = new Map();
  /** The instances whose `afterJoin` has failed, and the Pods on which `beforeRestart` has been tried. */
  unjoined = new Set();
  maintained = new Set();

  constructor(simulation) {
    this.simulation = simulation;
  }

  /** Notes the consent that a commit gives. */
  accept(desired) {
    const workloads = desired.workloads.map((one) => withDeclaredSet(one, declaredSet(one, desired.objects)));
    this.desired = { ...desired, workloads };

    for (const { name, retention } of desired.workloads) this.deleting.set(name, retention.whenDeleted === "Delete");
  }

  /** `view` is what the engine was shown, and `truth` what there is. */
  observed(view, truth) {
    this.view = view;
    for (const workload of Object.values(truth.workloads)) {
      for (const { name, membership, exit } of workload.record?.instances ?? []) {
        if (membership === "joined" && !exit?.cleared && isUp(workload.pods[name])) this.members.add(name);
        // It has left, and someone else has deleted the StatefulSet whose deletion would have said so.
        const isGone = exit?.cleared && !workload.record.statefulSet && !workload.sets[name];
        if (isGone && this.left.has(name)) this.members.delete(name);
      }
    }
  }

  /** Called before the write reaches the model. */
  before(change, truth) {
    const key = change.workload && `${change.workload.namespace}/${change.workload.name}`;
    const seen = key && this.view.workloads[key];
    if (!seen) return;
    const now = truth.workloads[key];
    const declared = this.desired.workloads.find(({ name }) => name === seen.name);
    const entry = now.record?.instances.find(({ name }) => name === (change.instance ?? change.call?.subject));
    const facts = declared && new Truth(this.simulation, declared, this);
    if (facts) checkGate(change, facts);
    if (facts && seen.name === "db") this.simulation.commands.before(change, facts);
    if (change.type === "DeleteClaim") this.checkClaim(change, now, declared);
    if (change.type === "WriteRecord") this.checkRecord(change, now);
    if (change.type === "RunHook" && change.call.hook === "decommission" && change.call.part === "hook") {
      const other = this.draining.get(key);
      if (other && other !== entry.name && declared)
        throw new Violation("one decommission", `${entry.name} while ${other} drains`);
      this.draining.set(key, entry.name);
    }
    const takesPod = (change.type === "ScaleSet" && change.replicas === 0) || change.type === "DeleteSet";
    if (takesPod && declared) this.checkRemoval(change, declared, entry);
  }

  countRestart({ instance, uid }, { record }) {
    if (this.ended.has(uid)) return;
    this.ended.add(uid);
    this.deletions.set(instance, (this.deletions.get(instance) ?? 0) + 1);
    const operation = record?.instances.find(({ name }) => name === instance)?.stale?.operation;
    if (!operation) return;
    if (this.restarts.has(`${operation} ${instance}`))
      throw new Violation("exactly once", `${operation} restarted ${instance} again`);
    this.restarts.add(`${operation} ${instance}`);
  }

  /** Called once the model has done it. `victim` is the Pod that the change names, as it was before. */
  after(change, outcome, truth, victim) {
    if (change.call?.hook === "afterJoin")
      this.unjoined[outcome.status === "done" ? "delete" : "add"](change.call.subject);
    if (outcome.status !== "done") return;
    const key = change.workload && `${change.workload.namespace}/${change.workload.name}`;
    const deletes = change.type === "EvictPod" || change.type === "DeletePod";
    if (deletes && victim?.uid === change.uid && !victim.terminating) this.countRestart(change, truth.workloads[key]);
    if (change.type === "DeleteSet") this.forget(key, change.instance);
    if (change.type === "WriteRecord") {
      for (const { name, exit, restart } of change.record.instances) {
        // From here on `beforeRestart` may have run, though pawl was killed before it could know.
        if (
          restart?.before &&
          this.desired.workloads.some((one) => one.name === change.workload.name && one.hooks.beforeRestart)
        )
          this.maintained.add(restart.podUid);
        // With nobody left to tell, or no hook to tell them with, a member needs no hook.
        const alone = !change.record.instances.some(
          (one) => one.name !== name && !one.exit?.lost && ["joined", "possible"].includes(one.membership),
        );
        const hooked = this.desired.workloads.find((one) => one.name === change.workload.name)?.hooks.decommission;
        if (exit?.cleared && (alone || !hooked)) this.left.add(name);
        if (this.draining.get(key) === name && (exit?.cleared || exit?.forceRemove || change.record.deleted))
          this.draining.delete(key);
      }
      for (const { name, startedAt } of change.record.operations)
        if (startedAt !== undefined) this.starts.set(name, startedAt);
    }
    if (change.type !== "RunHook") return;
    // The system's own word counts too, as after a lost record or a deletion that made this account start afresh.
    if (change.call.hook === "decommission") this.left.add(change.call.subject);
    if (change.call.part !== "hook") return;
    const { hook, subject } = change.call;
    if (hook === "forceRemove") this.left.add(subject);
    if (hook === "recommission" || hook === "join") this.left.delete(subject);
    if (hook === "recommission") this.draining.delete(key);
    if (hook === "pause") this.paused.set(subject, truth.workloads[key].pods[subject]?.uid);
    if (hook === "resume") this.paused.delete(subject);
  }

  forget(key, instance) {
    this.members.delete(instance);
    this.left.delete(instance);
    this.unjoined.delete(instance);
    if (this.draining.get(key) === instance) this.draining.delete(key);
  }

  /** The cluster is another one now, or has lost its records. */
  reset() {
    for (const account of [this.members, this.left, this.draining, this.unjoined]) account.clear();
  }

  stepped({ action, instance, strategy, name }) {
    if (action === "Replace" && strategy?.name === "PauseAndDrain") this.checkDrained(name, instance);
    if (action === "Switchover") this.checkRoleRests(name);
  }

  /** A hook that is tried again does not count. A restart and a drain may each move the role, and a drain twice. */
  checkRoleRests(workload) {
    const steps = this.simulation.steps.filter(({ name }) => name === workload);
    const inARow = steps.slice(steps.findLastIndex(({ action }) => action !== "Switchover") + 1);
    const moves = inARow.filter((step, index) => !step.operation && step.instance !== inARow[index - 1]?.instance);
    if (moves.length > 3) throw new Violation("the role rests", `the role of ${workload} goes back and forth`);
  }

  checkDrained(name, instance) {
    const own = this.view.workloads[`default/${name}`];
    if (!isUp(own.pods[instance])) return;
    for (const dependent of this.desired.workloads.filter(
      (one) => one.dependsOn.includes(`default/${name}`) && !one.allowDataLoss,
    )) {
      const pods = Object.entries(this.view.workloads[`default/${dependent.name}`]?.pods ?? {});
      const [running] =
        pods.find(([member, pod]) => pod.running && !pod.terminating && this.paused.get(member) !== pod.uid) ?? [];
      if (running) throw new Violation("drained first", `${instance} was replaced while ${running} ran`);
    }
  }

  checkRemoval({ instance, type }, declared, entry) {
    const stops = type === "ScaleSet" && !entry?.exit?.cleared;

    if (stops || !declared.hooks.decommission || !this.members.has(instance) || this.left.has(instance)) return;

    throw new Violation("hook before removal", `${instance} is removed, and is still a member`);
  }

  checkClaim({ name, uid }, now, declared) {
    const claim = now.claims[name];
    if (claim?.uid !== uid || !claim.bound) return;
    const entry = now.record.instances.find((one) => one.name === claim.instance);
    const override = now.record.overrides.find(({ target }) => target.instance === claim.instance);
    const offline = override?.value ?? declared?.offlineInstances.includes(claim.instance);
    const scaled = declared?.retention.whenScaled === "Delete" && entry.state === "leaving" && !offline;
    const dataStays = entry?.exit?.replaced && !declared?.hooks.decommission && this.members.has(entry.name);
    const asks = ({ cancel, request }) => !cancel && request.inPlace && request.instances.includes(claim.instance);
    const rebuilt =
      declared && entry.exit?.to === "rebuilt" && (claim.terminating || this.desired.operations.some(asks));
    const restores = (operation) => asks(operation) && operation.request.fromBackup.length > 0;
    const restored = Object.keys(now.pods).length === 0 && this.desired.operations.some(restores);
    if ((scaled && !dataStays) || rebuilt || restored || (!declared && this.deleting.get(now.name))) return;
    throw new Violation("consent", `claim ${name} is deleted`);
  }

  checkRecord({ record, expectedVersion }, now) {
    if (expectedVersion !== now.recordVersion) return;
    for (const { name, pool, ordinal } of record.instances) {
      const exists = now.sets[name] || Object.values(now.claims).some((claim) => claim.instance === name);
      const known = this.identities.get(name);
      if (exists && known !== undefined && known !== `${pool} ${ordinal}` && now.record) {
        throw new Violation("identity", `${name} was "${known}" and is "${pool} ${ordinal}"`);
      }
      this.identities.set(name, `${pool} ${ordinal}`);
    }
    for (const name of Object.keys(now.sets)) {
      if (!record.instances.some((one) => one.name === name))
        throw new Violation("identity", `${name} exists and is forgotten`);
    }
    for (const { name, startedAt } of record.operations) {
      if (startedAt !== undefined && (this.starts.get(name) ?? startedAt) !== startedAt) {
        throw new Violation("exactly once", `${name} starts again`);
      }
    }
  }
}
