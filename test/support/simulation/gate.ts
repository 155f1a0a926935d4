import { Violation } from "./violation.ts";

/**
 * Judges a write that disturbs an instance, at the moment that it is sent. The record tells only what each instance is
 * meant to be; how it stands comes from `truth`.
 */
export function checkGate(change, truth) {
  const { record, recordVersion, pods } = truth.parts;
  if (change.type === "WriteRecord" && change.expectedVersion === recordVersion) checkDecisions(change.record, truth);
  const subject = record?.instances.find(({ name }) => name === (change.instance ?? change.call?.subject));
  if (!subject) return;
  const hook = change.call?.part === "hook" ? change.call.hook : undefined;
  if (hook === "join") checkMajority(subject, record, truth);
  if (!truth.isUp(subject.name) || (change.uid && change.type.endsWith("Pod") && pods[subject.name].uid !== change.uid))
    return;
  if (hook === "decommission") checkStayersAreUp(subject, record, truth, "is decommissioned");
  // After a crash the hook may run again, and then brings nothing new.
  const { loaded, version } = truth.simulation.commands;
  const reloads = hook === "reload" && loaded.get(pods[subject.name].uid) !== version;
  if (reloads && !truth.whyUnavailable(subject.name)) checkOthers(subject, record, truth, "is reloaded");
  if (change.type === "ResizePod") checkResize(subject, record, truth);
  const removes = change.type === "ScaleSet" && subject.exit?.cleared && !truth.declared.hooks.decommission;
  if (removes && !isParallelScaleIn(subject, truth) && !isStopped(record, truth))
    checkStayersAreUp(subject, record, truth, "is taken away");
  if (subject.exit?.cleared || subject.stale?.force) return;
  // The Pod of a member that has left, in a StatefulSet that cannot do without its ordinal.
  if (record.statefulSet && subject.creating && !truth.account.members.has(subject.name) && change.type === "DeletePod")
    return;
  if (change.type === "DeletePod" && !change.ifDown)
    throw new Violation("the gate", `${subject.name} was deleted while it was up`);
  if (change.type === "EvictPod" || hook === "beforeRestart") {
    checkOthers(subject, record, truth, "is restarted");
    if (!truth.account.maintained.has(pods[subject.name].uid)) checkWhole(subject, truth, "is restarted");
    checkRole(subject, record, truth, "is restarted");
  }
}

/** A removal, a trial and maintenance mode go on once they are recorded, so that write is the moment to judge. */
function checkDecisions(next, truth) {
  const before = truth.parts.record;
  if (!before) return;
  const isPastGate = ({ slot }, { name, exit }) => slot?.instance === name || exit?.cleared || exit?.forceRemove;
  for (const subject of next.instances) {
    const was = before.instances.find(({ name }) => name === subject.name);
    if (subject.trial && !was?.trial) {
      const old = next.instances.find(({ name }) => name === subject.replaces);
      checkOthers(old, next, truth, "gets a trial");
    }
    const begins = subject.restart?.before && !was?.restart?.before;
    if (begins && truth.isUp(subject.name)) checkWhole(subject, truth, "is restarted");
    // A revision that reaches an instance from a restart of before is judged by the answer that began that restart.
    const moves =
      was?.revision !== undefined && subject.revision !== was.revision && !was.restart && subject.restart?.before;
    const refusal = moves && truth.simulation.refusalOf(next.revisions[subject.revision]);
    if (refusal) throw new Violation("admission", `${subject.name} is restarted, and its next Pod would be refused`);
    if (!was || isPastGate(before, was) || !isPastGate(next, subject) || !truth.isUp(subject.name)) continue;
    if (!truth.account.members.has(subject.name)) continue;
    if (!isParallelScaleIn(subject, truth)) checkOthers(subject, next, truth, "is removed");
    if (subject.exit.lost) continue;
    checkWhole(subject, truth, "is removed");
    checkRole(subject, next, truth, "is removed");
  }
}

function isParallelScaleIn({ state, exit }, { declared }) {
  return declared.policy === "Parallel" && !declared.hooks.decommission && state === "leaving" && !exit.replaced;
}

/** All Pods go down together, by the manifest, an Operation or a pause. */
function isStopped({ overrides, pause }, { declared }) {
  return (
    (overrides.find(({ target }) => target.field === "stopped")?.value ?? declared.stopped) || pause?.by === "stop"
  );
}

function othersOf(subject, { instances }, truth) {
  return instances.filter((one) => one.name !== subject.name && one.revision !== undefined && !truth.isStranded(one));
}

function checkOthers(subject, record, truth, what) {
  for (const { name, state } of othersOf(subject, record, truth)) {
    const why = state === "active" && truth.whyUnavailable(name);
    if (why) throw new Violation("the gate", `${subject.name} ${what} while ${name} ${why}`);
  }
  // A repair waits for no sibling.
  for (const sibling of truth.whyUnavailable(subject.name) ? [] : truth.siblings) {
    const name = sibling.members.find((one) => sibling.whyUnavailable(one));
    if (name) throw new Violation("the group", `${subject.name} ${what} while ${name} ${sibling.whyUnavailable(name)}`);
  }
}

function checkStayersAreUp(subject, record, truth, what) {
  for (const { name, state, exit } of othersOf(subject, record, truth)) {
    if (state === "active" && !exit && truth.account.members.has(name) && !truth.isUp(name))
      throw new Violation("the gate", `${subject.name} ${what} while ${name} is down`);
  }
}

function checkWhole({ name }, truth, what) {
  if (truth.fails("clusterHealthy", name)) throw new Violation("the whole", `${name} ${what} and clusterHealthy fails`);
}

function checkRole(subject, record, truth, what) {
  const { role, switchover } = truth.declared.hooks;
  if (!role || !switchover || !truth.leads(subject.name)) return;
  const shard = othersOf(subject, record, truth).filter(({ pool }) => !truth.system.sharded || pool === subject.pool);
  const heir = shard.find(
    ({ name, state, exit }) => state === "active" && !exit && !truth.leads(name) && !truth.whyUnavailable(name),
  );
  if (heir) throw new Violation("hand-over", `${subject.name} ${what} as leader, and ${heir.name} could take over`);
}

function checkResize(subject, record, truth) {
  if (truth.whyUnavailable(subject.name)) return;
  for (const { name, state, revision } of othersOf(subject, record, truth)) {
    const why = state === "active" && revision === subject.revision && truth.whyUnavailable(name);
    if (why) throw new Violation("one size at a time", `${subject.name} is resized while ${name} ${why}`);
  }
}

/** A joiner counts towards the quorum before it runs. */
function checkMajority(subject, record, truth) {
  const stays = ({ name, state, exit }) => truth.account.members.has(name) && state === "active" && !exit;
  const all = record.instances.filter(({ name }) => name !== subject.name && truth.account.members.has(name));
  const missing = all.filter((one) => stays(one) && !truth.isStranded(one) && truth.whyUnavailable(one.name));
  const joining = record.instances.filter(({ name }) => name !== subject.name && truth.isUp(name));
  const standing = new Set([...all, ...joining]).size - missing.length;
  if (missing.length > 0 && standing <= (standing + missing.length + 1) / 2)
    throw new Violation("the majority", `${subject.name} joins without ${missing.map(({ name }) => name).join(", ")}`);
}
