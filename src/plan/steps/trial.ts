import { diagnose, type Work } from "../effects/work.ts";
import { taskResult } from "../facts/answers.ts";
import { deadlineMs, isHalted, livePodOf, otherRequester, setOf } from "../facts/facts.ts";
import { healthOf, isBeingAsked } from "../facts/health.ts";
import { firstToGo } from "../gate/order.ts";
import { reportNoOrdinal } from "../layout/allocate.ts";
import { allocator } from "../layout/identity.ts";
import { amend, type Instance } from "../record/draft.ts";
import { dropTrial, passTrial, setTrial } from "../record/life.ts";
import { type Move, needsTrial, type Rollout } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";
import { keepStrategy } from "./upgrade.ts";

/** Progressive: tries the target on a new instance beside an old one, one at a time. */
export function runTrials(work: Work, rollout: Rollout): void {
  const { record, workload, out } = work;
  const due = [...rollout.moves.values()].filter((move) => needsTrial(work, move));
  const trial = record.instances.find((instance) => instance.trial);
  if (trial) {
    const move = due.find(({ instance }) => instance.name === trial.replaces);
    if (move && (trial.revision ?? move.target.revision) === move.target.revision) assess(work, trial, move);
    else dropTrial(trial);
    return;
  }

  if (record.upgrade?.failedTrial) {
    const { revision, reason, promoted } = record.upgrade.failedTrial;
    if ((promoted || workload.rollout.promote !== revision) && due.some(({ target }) => target.revision === revision)) {
      const remedy = `push a fix or a revert${promoted ? "" : `, or set rollout.promote to "${revision}"`}`;
      out.wait("blocked", "TrialFailed", `the trial of revision ${revision} failed: ${reason}; ${remedy}`);
      return;
    }
    record.upgrade = { ...record.upgrade, failedTrial: undefined };
  }
  if (due.length === 0) return;

  const gate = new Gate(work, rollout);
  const allowed = due.filter((move) => gate.allowsMove(move)).map(({ instance }) => instance);
  if (allowed.length > 0 && (isHalted(work) || otherRequester(work, record.pause?.requesters))) {
    out.wait("hold", "Stopped", `the trial waits until ${work.id.name} runs again`);
    return;
  }
  const { first: subject } = out.note(firstToGo(work, allowed, "the trial"));
  const move = subject && rollout.moves.get(subject);
  if (move && gate.allows({ disruption: "trial", subject })) begin(work, move);
}

function begin(work: Work, { instance: old, target, approach }: Move): void {
  const { spread, placedBy, daemon } = old;
  const trial = allocator(work, target.pool, false)({});
  if (!trial) {
    reportNoOrdinal(work, target.pool);
    return;
  }
  amend(trial, { spread, placedBy, daemon, node: daemon ? old.node : undefined, replaces: old.name });
  setTrial(trial, { startedAt: work.now });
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
  const { state, why } = healthOf(work, instance);
  if (trial.assessed && !promoted && (why || readySince !== trial.assessed.readySince)) {
    fail(`${why?.text ?? "lost its readiness"} during its assessment`);
  } else if (why || readySince === undefined) {
    // The deadline counts from when the trial could first run, not from a plan that a crash may have followed.
    const joining = join && !join.done && (join.accepted || taskResult(work, "join", instance, join));
    const since = setOf(work, instance)?.createdAt ?? (joining ? join.since : undefined);
    const late =
      since !== undefined && !out.working && out.reached(Math.max(since, trial.startedAt) + deadlineMs(work));
    if (late && state !== "unproven") fail(`${why?.text} past the deadline`);
    else
      out.wait(
        since === undefined ? "progress" : "timer",
        "OnTrial",
        `${name} is on trial in place of ${old.name}`,
        name,
      );
  } else {
    const assessed = trial.assessed ?? { since: now, readySince };
    setTrial(instance, { ...trial, assessed });
    if (promoted || out.reached(assessed.since + assessSeconds * 1000)) passTrial(instance, old);
    else
      out.wait("timer", "Assessing", `${name} is being assessed for ${assessSeconds}s on revision ${revision}`, name);
  }
}
