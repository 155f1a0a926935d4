import type { Action } from "../../api/action.ts";
import { appliedDigest } from "../../api/bodies/object-body.ts";
import { pruneSettingOf } from "../../api/bodies/retention.ts";
import { extend, own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { describeObject, type ObservedObject } from "../../api/objects.ts";
import { actionFor, deleteAction } from "./action.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import { describeWaveHold, type WaveHold } from "./context.ts";
import type { Draft } from "./draft.ts";
import { heldLossOfValues } from "./generated.ts";
import { listSome } from "./guard.ts";
import { hookRuns, isSpent } from "./hook-runs.ts";
import { phasesLeft } from "./hooks.ts";
import { runsToEnd } from "./jobs.ts";
import { behindRival, behindWave, obstacle, type Pending, precondition } from "./pending.ts";
import { heldRedraw } from "./redraw.ts";
import { rivalOf } from "./rivals.ts";
import { heldScaleIn } from "./scale-in.ts";
import { noteDrift, reportHealth, warnOfAutoscaler } from "./standing.ts";
import { type Cause, causeOf, describeCause, isDrift, type Subject, subjectOf } from "./subject.ts";
import { placeAll, Waves } from "./waves.ts";

function attempt(draft: Draft, action: Action, predicate: string): Pending {
  draft.actions.push(action);
  const failure = draft.failureOf(action);
  if (failure?.refused) return { state: "faulty", code: "Refused", predicate: `was refused: ${failure.output}` };
  if (failure) return { state: "waiting", code: "ApplyFailed", predicate: `could not be applied: ${failure.output}` };
  return { state: "applying", code: "Applying", predicate };
}

/** A hook's last Job makes room for the next. One that still runs may finish first, unless its manifest has changed. */
function clearLastRun(draft: Draft, { key, object, entry }: Subject, { uid, health }: ObservedObject): Pending {
  if (health?.phase === "Progressing" && (entry?.uid !== uid || entry.applied === appliedDigest(object.body))) {
    draft.wakeBy(health.stallsAt);
    return { state: "waiting", code: "NotReady", predicate: `waits for its last run to end: ${health.message}` };
  }
  return attempt(draft, deleteAction(key, object, uid), "is being created again");
}

function apply(draft: Draft, subject: Subject, cause: Cause): Pending {
  const { key, object, live, entry, run, digest } = subject;
  if (cause.type === "hook" && live) return clearLastRun(draft, subject, live);
  const action = actionFor(draft, subject, cause);
  if ("immutable" in action) return { state: "faulty", code: "ImmutableField", predicate: action.immutable };
  if (cause.type !== "edited" || action.change.recreate) {
    const intent = {
      apiVersion: object.apiVersion,
      prune: pruneSettingOf(object.body),
      intent: digest,
      adopting: action.change.adopt,
      run: run?.state === "due" ? ({ ...run, state: "started" } as const) : run,
    };
    draft.objects.set(key, extend(entry ?? {}, intent));
  }
  return attempt(draft, action, `is being ${live ? "updated" : "created"}`);
}

/** Once it is gone it leaves the inventory, so that it is new to the next run of its hooks, and no drift. */
function retire(draft: Draft, { key, object, live, entry }: Subject): void {
  draft.report(object, "Converged");
  if (!live || live.uid !== entry?.uid) return;
  draft.objects.set(key, entry);
  if (!live.terminating) draft.actions.push(deleteAction(key, object, live.uid));
}

/** Why the object has to be applied. If it need not be, it is reported here. */
function workFor(draft: Draft, subject: Subject): Cause | undefined {
  const { key, object, live, entry, hook, run } = subject;
  warnOfAutoscaler(draft, subject);
  if (hook?.deletedOnSuccess && run?.state === "succeeded" && live && live.uid === entry?.uid) {
    draft.actions.push(deleteAction(key, object, live.uid));
    draft.report(object, "Converged");
    return undefined;
  }
  const cause = causeOf(subject);
  if (!cause) reportHealth(draft, subject);
  if (!cause || !isDrift(cause)) return cause;
  const suspender = draft.suspenderOf(key, object);
  if (suspender) {
    draft.wait(
      object,
      "hold",
      "Suspended",
      `is left as it is while ${suspender.key} is suspended: ${describeCause(cause)}`,
    );
    return undefined;
  }
  noteDrift(draft, subject, cause);
  if (draft.desired.policy.drift === "correct") return cause;
  draft.wait(object, "hold", "DriftReported", `is left as it is under --drift=report: ${describeCause(cause)}`);
  return undefined;
}

function notePending(draft: Draft, { key, object }: Subject, { state, code, predicate }: Pending): void {
  const message = `${describeObject(object)} ${predicate}`;
  draft.pending.set(key, predicate);
  if (state === "resting") draft.onHold.add(key);
  if (state === "applying" || state === "queued") draft.report(object, "Progressing", predicate);
  else if (state === "later") draft.report(object, "Progressing", predicate, false);
  else if (state === "resting")
    draft.report(object, code === "Suspended" ? "Progressing" : "Converged", predicate, false);
  else draft.wait(object, state === "faulty" || state === "held" ? "blocked" : "progress", code, predicate);
  if (state === "faulty") draft.diagnose(object.origin, "error", code, message);
  // Whatever installs a kind may itself be waiting for the rest, so a missing one holds up nothing, not even pruning.
  if (state !== "unserved") draft.unfinished ??= message;
  else
    draft.diagnose(
      object.origin,
      "warning",
      code,
      `${message}; install its CustomResourceDefinition, or check the spelling`,
    );
}

const WAVE_WAITS = { working: "progress", held: "hold", failed: "blocked" } as const;

/** The declared objects of one round, as far as they have been planned. */
class Round {
  private readonly earlier = new Map<string, Pending>();
  private head?: Listed;
  /** The objects that wait for an earlier wave, by the words for what they wait for. */
  private readonly later = new Map<string, { readonly hold: WaveHold; readonly labels: string[] }>();

  constructor(
    private readonly draft: Draft,
    private readonly catalogue: Catalogue,
  ) {}

  plan(subject: Subject, hold: WaveHold | undefined): void {
    const { draft } = this;
    const { key, entry } = subject;
    const stored = own(draft.stored.objects, key);
    const isOthers = own(draft.cluster.foreign, key) && (!stored || stored.removal?.verdict === "kept");
    // What was recorded of the live object stands while that cannot be read.
    const unseen = own(draft.cluster.unreadable, key) !== undefined && { run: stored?.run, stayed: stored?.stayed };
    if (entry && !isOthers) draft.objects.set(key, unseen ? { ...entry, ...unseen } : entry);
    const blocked = obstacle(draft, subject);
    const cause = blocked ? undefined : workFor(draft, subject);
    const pending = cause ? (this.whyNotNow(subject, cause, hold) ?? apply(draft, subject, cause)) : blocked;
    if (!pending) return;
    this.earlier.set(key, pending);
    notePending(draft, subject, pending);
    if (pending.state === "applying" && subject.stage < (this.head?.stage ?? Number.POSITIVE_INFINITY))
      this.head = subject;
  }

  /** One wait for each cause, since a wave may have thousands of objects. */
  explainWaves(): void {
    for (const [why, { hold, labels }] of this.later) {
      const message = `${listSome(labels)} ${labels.length > 1 ? "wait" : "waits"}: ${why}`;
      this.draft.waits.push({ code: "EarlierWave", kind: WAVE_WAITS[hold.state], message });
    }
  }

  private whyNotNow(subject: Subject, cause: Cause, hold: WaveHold | undefined): Pending | undefined {
    const { draft, catalogue, earlier } = this;
    const { key, object, live, entry, digest } = subject;
    const suspender = draft.suspenderOf(key, object);
    if (suspender) {
      const predicate = `is left as it is while ${suspender.key} is suspended`;
      draft.waits.push({ code: "Suspended", kind: "hold", message: `${describeObject(object)} ${predicate}` });
      return { state: "resting", code: "Suspended", predicate };
    }
    const redraw = heldRedraw(draft, catalogue, subject);
    if (redraw) return { state: "faulty", code: "ValueLost", predicate: redraw };
    // What the inventory has noted has passed the guard.
    const passed = entry?.intent === digest || entry?.applied === digest;
    const loss = passed ? undefined : (heldScaleIn(draft, subject) ?? heldLossOfValues(draft, object, live, entry));
    if (loss) return { state: "faulty", code: "PruneHeld", predicate: `is not updated: ${loss}` };
    // What has passed its wave once does not wait for it again.
    const begun = isDrift(cause) || cause.type === "expiry" || entry?.intent === digest;
    if (hold && (!begun || subject.run?.state === "due")) {
      const waiting = this.later.get(describeWaveHold(hold)) ?? { hold, labels: [] };
      waiting.labels.push(describeObject(subject.object));
      this.later.set(describeWaveHold(hold), waiting);
      return behindWave(hold);
    }
    const rival = rivalOf(draft, catalogue, subject);
    return (
      precondition(draft, subject, earlier, this.head) ??
      (rival && behindRival(draft, rival, catalogue.byKey.has(rival.key), earlier))
    );
  }
}

/** How a Workload holds the later waves, unless it is done. Done means that every instance has the new revision. */
function unreadiness(draft: Draft, key: string): WaveHold["state"] | undefined {
  const { changed, settled, outdated, suspended } = draft.factsOf(key) ?? {};
  // What is paused for an upgrade in a later wave must not hold that upgrade.
  if (own(draft.observed.workloads, key)?.record?.pause && !changed) return undefined;
  if (settled === false) return suspended ? "held" : "working";
  return outdated ? "held" : undefined;
}

/** Of Helm's. What is no Job has no run that would tell, and is new at an installation. */
function isPostInstall({ hook, run, live }: Subject): boolean {
  return (
    hook?.weight !== undefined &&
    (run ? run.install === true && phasesLeft(hook, run)[0] === 1 : !live && hook.install[0] === 1)
  );
}

/** Plans the declared objects, wave by wave and stage by stage, and tells which Workloads have to wait. */
export function applyDeclared(draft: Draft, catalogue: Catalogue): void {
  const runs = hookRuns(draft, catalogue);
  const placed = placeAll(draft, catalogue, runs);
  const [waves, round] = [new Waves(placed), new Round(draft, catalogue)];
  for (const each of placed) {
    const { place, item, workload } = each;
    if (workload) {
      const hold = waves.holdOn(place);
      if (hold) draft.behindWave.set(keyOf(workload), hold);
      const state = unreadiness(draft, keyOf(workload));
      if (state)
        waves.noteUnready(
          place,
          { label: `Workload ${keyOf(workload)}`, state },
          draft.factsOf(keyOf(workload))?.started,
        );
      continue;
    }
    const subject = subjectOf(draft, item, runs.get(item.key), () => waves.hasLater(place));
    if (isSpent(draft, catalogue, runs, item) && !obstacle(draft, subject)) {
      retire(draft, subject);
      continue;
    }
    round.plan(subject, each.heals ? undefined : waves.holdOn(place, isPostInstall(subject)));
    const phase = draft.reports.at(-1)?.phase;
    const resting = draft.onHold.has(item.key);
    if ((phase === "Converged" && !resting) || subject.paused) continue;
    const state = resting ? "held" : phase === "Stalled" ? "failed" : "working";
    const unready = { label: describeObject(item.object), state } as const;
    waves.noteUnready(place, unready, !item.hook && !draft.pending.has(item.key) && !subject.live?.health?.starting);
    if (runsToEnd(item.object) && waves.hasLater(place)) draft.unfinished ??= describeWaveHold(unready);
  }
  round.explainWaves();
}
