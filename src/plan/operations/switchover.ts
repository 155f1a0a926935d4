import type { Participant, Switchover } from "../../api/record.ts";
import { noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { conditionOf, isUp } from "../facts/condition.ts";
import { instanceNamed, isHalted } from "../facts/facts.ts";
import { chooseCandidate, freshRoles, leadersOf } from "../facts/roles.ts";
import { amend, type Instance, type OperationEntry } from "../record/draft.ts";
import { isStarted } from "../record/life.ts";
import { fail, finish, type KeepWaiting, refuse } from "./progress.ts";

export function startSwitchover(work: Work, entry: OperationEntry, named: string | undefined, wait: KeepWaiting): void {
  const restarting = work.record.instances.find((one) => one.restart || one.switchover);
  if (restarting) {
    wait("progress", "Restarting", `${restarting.name} is restarting`);
    return;
  }
  const { roles } = work.out.note(freshRoles(work, `Operation ${entry.name}`));
  if (!roles) return;
  const leaders = leadersOf(work, roles, instanceNamed(work, named));
  const [leader] = leaders;
  if (named === undefined && leaders.some(({ pool }) => pool !== leader?.pool)) {
    const message = `${leaders.map(({ name }) => name).join(", ")} each hold the role in their pool; name a candidate`;
    refuse(work, entry, { pointer: "/spec/type", message });
    return;
  }
  const heir = named === undefined ? leader && chooseCandidate(work, leader, roles) : instanceNamed(work, named);
  const trouble = heir && conditionOf(work, heir).why;
  if (heir && leaders.includes(heir)) {
    amend(entry, { startedAt: work.now, participants: [{ name: heir.name, part: "change", done: true }] });
    finish(work, entry, "Succeeded", `${heir.name} holds the role already`);
  } else if (!leader || !heir || trouble) {
    const noHeir = trouble ? `${heir.name} ${trouble.text}` : "no other instance is available";
    wait("progress", "NoCandidate", leader ? noHeir : `no instance is ${work.workload.roles.at(-1)}`);
  } else {
    amend(entry, { phase: "Running", startedAt: work.now, message: undefined });
    handOver(work, entry, leader, heir, named !== undefined);
  }
}

export function handOver(work: Work, entry: OperationEntry, leader: Instance, heir: Instance, named: boolean): void {
  const switchover: Switchover = { since: work.now, candidate: heir.name, named: named || undefined };
  const participants = [leader, heir].map(({ name }): Participant => ({ name, part: "change" }));
  amend(entry, { switchover, participants });
  noteProgress(work);
  work.out.working = true;
}

/** Ends the Operation once the role has moved. The hook itself is run by a job of the queue. */
export function followSwitchover(work: Work, entry: OperationEntry): void {
  const [leader, heir] = entry.participants.map(({ name }) => instanceNamed(work, name));
  const task = entry.switchover;
  if (!task || !leader || !heir || !isStarted(leader) || !isStarted(heir) || isHalted(work)) {
    if (!leader || !isActing(work, leader)) fail(work, entry, "one of its participants is gone");
    return;
  }
  if (!work.workload.hooks.role || !work.workload.hooks.switchover) {
    if (!isActing(work, leader)) finish(work, entry, "Cancelled", "its hooks were removed");
    return;
  }
  const { roles } = work.out.note(freshRoles(work, `Operation ${entry.name}`, true));
  const leaders = roles ? leadersOf(work, roles, leader) : [];
  const movedTo = leaders.includes(leader) ? undefined : (leaders.find((one) => one === heir) ?? leaders[0]);
  if (movedTo && !isActing(work, leader)) {
    entry.participants = entry.participants.map((one) => ({ ...one, done: true }));
    if (movedTo === heir || !task.named) finish(work, entry, "Succeeded", `${movedTo.name} holds the role`);
    else if (work.workload.hooks.switchover.choosesSuccessor)
      finish(work, entry, "Succeeded", `${movedTo.name} holds the role: the system chose it, and not ${heir.name}`);
    else fail(work, entry, `the role went to ${movedTo.name}, not to ${heir.name}`);
  } else if (!isUp(work, heir)) {
    work.out.wait("progress", "NotReady", `Operation ${entry.name} waits: ${heir.name} is not ready`);
  } else if (roles && !leaders.includes(leader)) {
    work.out.wait("transit", "RoleNotMoved", `Operation ${entry.name} waits: nobody has taken the role yet`);
  }
}
