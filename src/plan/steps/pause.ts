import { keyOf } from "../../api/names.ts";
import type { Pause, PausedMember } from "../../api/record.ts";
import { advance } from "../effects/hooks.ts";
import { noteJobDone } from "../effects/progress.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { livePodOf } from "../facts/facts.ts";
import { asDependent, dependentId, isAtWork, isSameProcess } from "../facts/pauses.ts";
import { held, type Need } from "../gate/need.ts";
import { isStarted } from "../record/life.ts";
import { Gate } from "../schedule/gate.ts";

/**
 * A Workload pauses only after all that depend on it have drained, so that it is sent no work that it cannot take.
 * The wait is a `hold`, which never stalls. If the pause takes too long, the requester stalls with `NotDrained`.
 */
const outerLinksDrained: Need<unknown> = ({ pauses, id }) => {
  const first = pauses.pausesBefore(id);
  return first && held("hold", "PauseOrder", `pausing ${id.name} waits: ${dependentId(first)} drains first`);
};

/** The reverse: a Workload resumes only after all that it depends on have resumed, and can take its work again. */
const innerLinksResumed: Need<unknown> = ({ pauses, id }) => {
  const first = pauses.resumesBefore(asDependent(id));
  return first ? held("hold", "ResumeOrder", `${id.name} stays paused: ${first} resumes first`) : undefined;
};

/** A Workload with no `pause` hook pauses by stopping its Pods. */
const canBeStopped: Need<unknown> = ({ form, id }) => {
  const message = `${id.name} has no pause hook and cannot be stopped for the upgrade: ${form.cannotStop}`;
  return form.cannotStop ? held("blocked", "CannotStop", message) : undefined;
};

/** The dependent's side of PauseAndDrain: pauses while anyone asks, and resumes when nobody does. */
export function followRequests(work: Work): void {
  const requesters = work.pauses.requestersOf(work.id);
  const { pause } = work.record;
  if (requesters.length > 0) work.record.pause = pauseFor(work, pause, requesters);
  else if (pause) work.record.pause = resume(work, pause);
  if (work.record.pause?.phase !== pause?.phase) noteJobDone(work);
}

/** The next state of its pause. The order of the chain is checked only as a pause begins. */
function pauseFor(work: Work, stored: Pause | undefined, requesters: readonly string[]): Pause | undefined {
  const { out, id, seen } = work;
  const others = requesters.filter((key) => key !== keyOf(id));
  if ((!stored || stored.phase === "resuming") && !new Gate(work).allows([outerLinksDrained], undefined)) return stored;
  const hook = work.workload.hooks.pause;
  const state = stored?.phase === "paused" ? "is paused" : "is pausing";
  if (others.length > 0) out.wait("hold", "Paused", `${id.name} ${state} for ${others.join(", ")}`);
  // With no `pause` hook, it stops its Pods, though never for its own rollout. A pause that began so goes on so.
  if (stored?.by === "stop" && stored.phase !== "resuming" ? others.length > 0 : !hook && others.length > 0) {
    if (stored?.by !== "stop" && !new Gate(work).allows([canBeStopped], undefined)) return stored;
    const gone =
      Object.keys(seen.pods).length === 0 && Object.values(seen.sets).every(({ replicas }) => replicas === 0);
    return {
      phase: gone && stored?.by === "stop" ? "paused" : "pausing",
      by: "stop",
      requesters,
      members: stored?.members ?? [],
    };
  }

  const restarted = stored?.phase === "resuming";
  const members = new Map(
    (stored?.members ?? []).map((one) => [
      one.instance,
      restarted ? { instance: one.instance, podUid: one.podUid, pause: { since: work.now } } : one,
    ]),
  );
  const ownRollout = others.length === 0 && work.seen.record?.upgrade?.drain?.phase === "rolling";
  let drained = true;
  for (const instance of work.record.instances) {
    const pod = livePodOf(work, instance);
    if (!pod || !isAtWork(work.workload, pod) || instance.exit?.cleared || ownRollout) continue;
    const known = members.get(instance.name);
    const same = known && isSameProcess(known, pod) ? known : undefined;
    const task = same?.pause ?? { since: work.now };
    const step = instanceStep(work, "Pause", instance.name, `paused for the upgrade of ${requesters.join(", ")}`);
    const next = advance(work, "pause", instance, task, { step });
    members.set(instance.name, {
      instance: instance.name,
      podUid: pod.uid,
      readySince: pod.readySince ?? same?.readySince,
      pause: next,
    });
    drained &&= next.done === true;
  }
  return { phase: drained ? "paused" : "pausing", by: "hook", requesters, members: [...members.values()] };
}

/** The next state of a pause that nobody asks for any more, or nothing once the Workload has fully resumed. */
function resume(work: Work, stored: Pause): Pause | undefined {
  const { out, id, workload } = work;
  if (stored.phase !== "resuming" && !new Gate(work).allows([innerLinksResumed], undefined))
    return { ...stored, requesters: [] };
  const instances = new Map(work.record.instances.map((instance) => [instance.name, instance]));
  const members = stored.members.flatMap((member): PausedMember[] => {
    const instance = instances.get(member.instance);
    if (!instance || !isStarted(instance) || instance.exit?.cleared) return [];
    if (workload.stopped && workload.hooks.resume) {
      out.wait("hold", "Stopped", `${instance.name} resumes once ${id.name} runs again`, instance.name);
      return [member];
    }
    const step = instanceStep(work, "Resume", instance.name, "the upgrade has ended");
    const task = advance(work, "resume", instance, member.resume ?? { since: work.now }, { step });
    return task.done ? [] : [{ ...member, resume: task }];
  });
  const waking =
    stored.by === "stop" &&
    !workload.stopped &&
    work.record.instances.some((one) => one.waking && one.state === "active");
  return members.length > 0 || waking ? { ...stored, phase: "resuming", requesters: [], members } : undefined;
}
