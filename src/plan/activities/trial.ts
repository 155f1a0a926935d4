import { noteJobDone, noteProgress } from "../effects/progress.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { lastFailure, taskResult } from "../facts/answers.ts";
import { conditionOf, hasFailed, isBeingAsked, isParked, isUp } from "../facts/condition.ts";
import { deadlineMs, isHalted, livePodOf, otherRequester, setOf } from "../facts/facts.ts";
import { hindrance } from "../facts/waits.ts";
import { awaitingItself, type Need } from "../gate/need.ts";
import { othersAnswerAfresh, othersAvailable, wholeIsHealthy } from "../gate/quorum.ts";
import { trialFailed } from "../gate/revision.ts";
import { reportNoOrdinal } from "../layout/allocate.ts";
import { allocator } from "../layout/identity.ts";
import { amend, type Instance } from "../record/draft.ts";
import { dropTrial, passTrial, setTrial } from "../record/life.ts";
import { type Move, needsTrial } from "../rollout/moves.ts";
import type { Activity, Turn } from "../schedule/activity.ts";
import { keepStrategy } from "../steps/upgrade.ts";

/** Just after a start, being down shows no fault, and must not win an instance the first trial. */
const notWaking: Need = (facts, { subject }) =>
  subject.waking && !isUp(facts, subject) ? awaitingItself(facts, subject) : undefined;

function movesByTrial({ work, rollout }: Turn): Move[] {
  return [...rollout.moves.values()].filter((move) => needsTrial(work, move));
}

/** Progressive: tries the target on a new instance beside an old one. It ends in a removal, so it needs what that does. */
export const trial: Activity = {
  lane: "disrupt",
  doing: hindrance("OnTrial", "is on trial"),

  follow(turn) {
    const { work } = turn;
    const { record, workload } = work;
    const [tried, failed] = [record.instances.find((one) => one.trial), record.upgrade?.failedTrial];
    if (tried) {
      const move = movesByTrial(turn).find(({ instance }) => instance.name === tried.replaces);
      if (move && (tried.revision ?? move.target.revision) === move.target.revision) assess(work, tried, move);
      else dropTrial(tried);
      if (!tried.trial) noteJobDone(work);
      turn.gate.recount();
    } else if (failed && record.upgrade) {
      const isPromoted = !failed.promoted && workload.rollout.promote === failed.revision;
      const stands = !isPromoted && movesByTrial(turn).some(({ target }) => target.revision === failed.revision);
      if (stands) work.out.say(trialFailed(failed));
      else record.upgrade = { ...record.upgrade, failedTrial: undefined };
    }
  },

  due(turn) {
    const { work, gate } = turn;
    const tried = work.record.instances.find((one) => one.trial);
    if (tried) return isParked(work, tried) ? [] : [{ subject: tried, stage: "begun", watching: true }];
    const allowed = work.record.upgrade?.failedTrial
      ? []
      : movesByTrial(turn).filter((move) => !move.instance.exit && gate.allowsMove(move));
    if (allowed.length > 0 && (isHalted(work) || otherRequester(work, work.record.pause?.requesters))) {
      work.out.wait("hold", "Stopped", `the trial waits until ${work.id.name} runs again`);
      return [];
    }
    return allowed.map(({ instance }) => ({ subject: instance, repairs: hasFailed(work, instance) }));
  },

  needs: () => [othersAvailable, othersAnswerAfresh, notWaking, wholeIsHealthy],

  step({ work, rollout }, { subject }) {
    const move = rollout.moves.get(subject);
    if (move) begin(work, move);
  },
};

function begin(work: Work, { instance: old, target, approach }: Move): void {
  const { spread, placedBy, daemon } = old;
  const trial = allocator(work, target.pool, false)({});
  if (!trial) {
    reportNoOrdinal(work, target.pool);
    return;
  }
  amend(trial, { spread, placedBy, daemon, node: daemon ? old.node : undefined, replaces: old.name });
  setTrial(trial, { startedAt: work.now });
  noteProgress(work);
  keepStrategy(work, approach);
  if (target.blueprint.volumes.length > 0 && !work.workload.hooks.decommission) {
    const message = `Progressive starts the new instances of ${work.id.name} on empty volumes, and with no decommission hook no data is copied; the old volumes are kept`;
    diagnose(work, "warning", "DataNotCopied", message, "/spec/rollout/rules");
  }
}

function assess(work: Work, instance: Instance, { instance: old, target: { revision } }: Move): void {
  const { record, out, now } = work;
  const { promote, assessSeconds } = work.workload.rollout;
  const { trial, name, join } = instance;
  if (isHalted(work) || instance.waking) {
    if (trial?.assessed) setTrial(instance, { startedAt: now });
    return;
  }
  if (!trial || isBeingAsked(work, instance)) return;
  const promoted = promote === revision || undefined;
  const fail = (reason: string): void => {
    record.upgrade = { held: [], ...record.upgrade, failedTrial: { revision, reason: `${name} ${reason}`, promoted } };
    dropTrial(instance);
  };
  const readySince = livePodOf(work, instance)?.readySince;
  const { why } = conditionOf(work, instance);
  if (trial.assessed && !promoted && (why || readySince !== trial.assessed.readySince)) {
    fail(`${why?.text ?? "lost its readiness"} during its assessment`);
  } else if (why || readySince === undefined) {
    // The deadline counts from when the trial could first run, not from a plan that a crash may have followed.
    const isTried = join && !join.done && (join.accepted || taskResult(work, "join", instance, join));
    const joining = isTried && lastFailure(work, name, join.since) !== undefined;
    const since = setOf(work, instance)?.createdAt ?? (joining ? join.since : undefined);
    const late =
      since !== undefined && !out.working && out.reached(Math.max(since, trial.startedAt) + deadlineMs(work));
    if (late && why?.code !== "MinReadySeconds") fail(`${why?.text} past the deadline`);
    else
      out.wait(
        since === undefined ? "progress" : "timer",
        "OnTrial",
        `${name} is on trial in place of ${old.name}`,
        name,
      );
  } else {
    const assessed = trial.assessed ?? { since: now, readySince };
    if (!trial.assessed) noteProgress(work);
    setTrial(instance, { ...trial, assessed });
    if (promoted || out.reached(assessed.since + assessSeconds * 1000)) passTrial(instance, old);
    else
      out.wait("timer", "Assessing", `${name} is being assessed for ${assessSeconds}s on revision ${revision}`, name);
  }
}
