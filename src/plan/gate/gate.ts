import { nextPodAdmitted } from "./admission.ts";
import { beforeRolloutIsDone } from "./before-rollout.ts";
import { budgetCanAllow } from "./budgets.ts";
import type { Disruption, GateFacts, Intent, Need, Verdict } from "./intent.ts";
import {
  allAreStopped,
  backupIsReady,
  earlierOnesAvailable,
  firstInLine,
  hasComeUp,
  hasNode,
  hasSomeoneToJoin,
  hasSuccessors,
  innerLinksResumed,
  leavesSomeoneToJoin,
  notLastCopy,
  oneForcedAtATime,
  othersAreRunning,
  outerLinksDrained,
  runsAndIsNotPaused,
  slotIsFree,
  startsOnNewRevision,
} from "./membership.ts";
import {
  canBeStopped,
  higherOrdinalsGone,
  higherOrdinalsMoved,
  lowerOrdinalsStarted,
  lowerOrdinalsStay,
  notMerelyStarting,
} from "./ordinals.ts";
import {
  commandHasHurtNobody,
  faultHasLasted,
  majorityIsSure,
  majorityStands,
  noReloadUnderWay,
  noResizeUnderWay,
  noRoleMoving,
  noRunUnderWay,
  noTrialAssessed,
  notInTransit,
  notPausing,
  othersAnswerAfresh,
  othersAvailable,
  rebuildsGoFirst,
  roleHandedOver,
  stayersAreUp,
  wholeIsHealthy,
} from "./quorum.ts";
import {
  contentHasHurtNobody,
  hasNewFiles,
  noChangeIsDeferred,
  reloadHasHadItsTurn,
  reloadIsDue,
  wholeIsHealthyOrReverts,
} from "./reload.ts";
import {
  dependentsDrained,
  insideCanary,
  keepsItsData,
  nodeCanEndPod,
  nodeTakesItBack,
  noFailedTrial,
  notPausedForAnother,
  notWaking,
  objectsApplied,
  oneResizeAtATime,
  restartsGoFirst,
  revisionNotFailing,
  rolloutNotPaused,
  sizeHasHurtNobody,
  waveAdmitsNewcomer,
  waveHasCome,
} from "./revision.ts";
import { insideWindow } from "./window.ts";

/** What the others, the whole and the subject's role have to allow before an instance that is up goes down. */
const SPARES_QUORUM = [
  notPausing,
  othersAvailable,
  rebuildsGoFirst,
  noRoleMoving,
  noRunUnderWay,
  othersAnswerAfresh,
  wholeIsHealthy,
  roleHandedOver,
];

/** What each disruption needs, in the order in which that is asked. The first need that is not met is the wait. */
const NEEDS: { readonly [D in Disruption]: readonly Need<D>[] } = {
  // Whether an instance may get the new revision at all. It then gets it by `replace`, `relabel`, `resize` or `trial`.
  move: [
    rolloutNotPaused,
    noFailedTrial,
    keepsItsData,
    insideCanary,
    insideWindow,
    waveHasCome,
    objectsApplied,
    beforeRolloutIsDone,
    dependentsDrained,
    higherOrdinalsMoved,
  ],
  // Whether its Pod may be replaced at all, for a move, an Operation or drift. Then comes one of the next four.
  replace: [nodeCanEndPod, nodeTakesItBack],
  restart: [notPausedForAnother, reloadHasHadItsTurn, nextPodAdmitted, budgetCanAllow, ...SPARES_QUORUM],
  // The same for a restart that has begun. Additions and removals now wait for it, and not it for them.
  finishRestart: [notPausedForAnother, ...SPARES_QUORUM],
  // It is down, so replacing it costs nothing. But a bad revision must not keep it down.
  heal: [revisionNotFailing, notMerelyStarting, nextPodAdmitted],
  // The Operation said `force`.
  force: [],
  // Labels and annotations disturb no process.
  relabel: [],
  resize: [oneResizeAtATime, restartsGoFirst, noReloadUnderWay, nextPodAdmitted, sizeHasHurtNobody],
  // A trial ends in a removal, so it begins only where a restart could, and restarts wait for it.
  trial: [
    reloadHasHadItsTurn,
    othersAvailable,
    rebuildsGoFirst,
    noRoleMoving,
    othersAnswerAfresh,
    notWaking,
    wholeIsHealthy,
  ],

  // Asked again before each attempt at the hook. The process stays, and so does its role.
  reload: [
    rolloutNotPaused,
    reloadIsDue,
    objectsApplied,
    noChangeIsDeferred,
    restartsGoFirst,
    othersAvailable,
    noResizeUnderWay,
    noRunUnderWay,
    hasNewFiles,
    othersAnswerAfresh,
    wholeIsHealthyOrReverts,
  ],
  // It is faulty, so a reload costs nothing, and may be the cure.
  healByReload: [
    rolloutNotPaused,
    reloadIsDue,
    objectsApplied,
    noChangeIsDeferred,
    faultHasLasted,
    contentHasHurtNobody,
    hasNewFiles,
  ],
  // The command of a Run. Its author knows what it does, and may need it while others are down.
  run: [notInTransit, commandHasHurtNobody],

  create: [
    runsAndIsNotPaused,
    startsOnNewRevision,
    waveAdmitsNewcomer,
    objectsApplied,
    noChangeIsDeferred,
    lowerOrdinalsStarted,
    earlierOnesAvailable,
    hasSomeoneToJoin,
    backupIsReady,
  ],
  // Asked again before each attempt at the hook.
  join: [hasNode, lowerOrdinalsStay, majorityStands, majorityIsSure],

  // Whether an exit may go on at all. One that has not begun then takes one of the next five rows.
  leave: [notLastCopy, othersAreRunning, higherOrdinalsGone],
  remove: [firstInLine, slotIsFree, hasSuccessors, hasComeUp, noTrialAssessed, ...SPARES_QUORUM],
  rebuild: [firstInLine, slotIsFree, ...SPARES_QUORUM],
  // Scaling in under `Parallel` with no `decommission` hook does what a StatefulSet does. A replacement is no scale-in.
  removeTogether: [slotIsFree, hasSuccessors, hasComeUp, notPausing, wholeIsHealthy, roleHandedOver],
  // It takes nothing away by leaving, and a quorum may admit nobody until it has left.
  removeDown: [leavesSomeoneToJoin],
  // It provably never ran.
  removeNonMember: [],
  // Asked again before each attempt at the hook.
  decommission: [slotIsFree, stayersAreUp],
  // A dead member needs no slot: it holds nothing to drain, and the drain that has the slot may be stuck on it.
  forceRemove: [oneForcedAtATime],
  // The end of its Pod, which may come long after the gate was passed if pawl was stopped in between.
  dismantle: [stayersAreUp],
  // The deletion of the volumes of an instance that is rebuilt in place.
  wipe: [notLastCopy],
  // The same on a stopped Workload. It stays a member, so it takes none of the rows above.
  restore: [allAreStopped, backupIsReady],

  // All instances together, for the upgrade of a Workload that they depend on. A chain pauses from its far end.
  pause: [outerLinksDrained],
  // How they pause where there is no hook for it.
  stop: [canBeStopped],
  resume: [innerLinksResumed],
};

const NOW: Verdict = { go: "now" };

/** The gate. It changes nothing: the questions of its verdict are for the caller to ask. */
export function decide<D extends Disruption>(facts: GateFacts, intent: Intent<D>): Verdict {
  let verdict = NOW;
  for (const need of NEEDS[intent.disruption]) {
    const next = need(facts, intent);
    if (next) verdict = { ...next, questions: [...(verdict.questions ?? []), ...(next.questions ?? [])] };
    if (verdict.go !== "now") break;
  }
  return verdict;
}
