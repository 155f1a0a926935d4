import { whyAbsent } from "../facts/condition.ts";
import { type Facts, isHalted, type Sibling } from "../facts/facts.ts";
import { type Hindrance, hindrance, waitBecause } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { later, type Need, standAside } from "./need.ts";
import { answerAfresh } from "./quorum.ts";

// What the other Workloads of a group need before an instance of this one is disturbed.

/** Why the group cannot count on this Workload. `text` is a whole clause. */
function troubleOf({ facts, trouble }: Sibling): Hindrance | undefined {
  if (!facts) return trouble;
  // One that is stopped or paused is meant to be down, perhaps for this very upgrade.
  if (isHalted(facts) || facts.record.pause) return undefined;
  const whys = facts.record.instances.flatMap((one) => {
    const why = whyAbsent(facts, one);
    return why ? { ...why, text: `${one.name} ${why.text}` } : [];
  });
  return whys.find(({ kind }) => kind !== "asking") ?? whys[0];
}

export function hasSiblingOut({ siblings = [] }: Facts): boolean {
  return siblings.some((one) => (troubleOf(one)?.kind ?? "asking") !== "asking");
}

/** The sibling's own progress deadline judges how long that may take, so this wait has none. */
export function waitForSibling(subject: Instance, { code, text }: Hindrance) {
  return waitBecause(subject, hindrance(code, text, "wave"));
}

const siblingsAvailable: Need = ({ siblings = [] }, { subject }) => {
  const why = siblings.map(troubleOf).find(Boolean);
  if (why?.kind === "asking") return later(waitBecause(subject, why));
  return why && standAside(waitForSibling(subject, why));
};

/** Its objects are being applied, or `beforeRollout` runs, so its jobs are not in the queue yet. */
function isAboutToRoll({ pendingObject, objectWait, behindWave, seen, record }: Facts): boolean {
  const prepares = record.beforeRollout !== undefined && !seen.record?.beforeRollout?.task.done;
  return !behindWave && (prepares || (pendingObject !== undefined && objectWait === "objects"));
}

/** Otherwise a lone primary would go first whenever its StatefulSet happened to be applied first. */
const earlierSiblingsHaveGone: Need = ({ siblings = [] }, { subject }) => {
  const first = siblings.find(({ goesFirst, facts }) => goesFirst && facts && isAboutToRoll(facts));
  return first && later(waitForSibling(subject, hindrance("Queued", `${first.id.name} goes first`)));
};

const siblingsAnswerAfresh: Need = ({ siblings = [], record }, { subject }) => {
  const verdicts = siblings.flatMap(
    ({ facts }) => (facts && !facts.record.pause && answerAfresh(facts, subject, () => true, record.disruptedAt)) || [],
  );
  const questions = verdicts.flatMap((verdict) => verdict.questions ?? []);
  return { ...(verdicts.find(({ go }) => go !== "now") ?? { go: "now" }), questions };
};

export const SIBLINGS = [siblingsAvailable, earlierSiblingsHaveGone, siblingsAnswerAfresh];
