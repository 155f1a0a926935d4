import { advance } from "../effects/hooks.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { blueprintOf, targetRevision } from "../facts/facts.ts";
import { decide } from "../gate/gate.ts";
import { hasToJoin } from "../gate/membership.ts";
import { announce, isStarted, isStaying, start } from "../record/life.ts";
import type { Move, Rollout } from "../rollout/moves.ts";
import { Gate } from "./ask-gate.ts";
import { countMoved } from "./upgrade.ts";

/** Clears new instances to start, and announces them to the members. */
export function startNewcomers(work: Work, rollout: Rollout): void {
  const waiting = work.record.instances.filter((instance) => isStaying(instance) && !isStarted(instance));
  if (waiting.length === 0) return;
  const gate = new Gate(work, rollout);
  // By pool: a move whose old revision a newcomer could get.
  const outdated = new Map<string, Move>();
  for (const move of [...rollout.moves.values()].reverse())
    if (blueprintOf(work, move.from)) outdated.set(move.instance.pool, move);

  let busy = waiting.find(({ join }) => join);
  for (const subject of waiting) {
    if (!gate.allows({ disruption: "create", subject, busy })) continue;
    if (subject.join || hasToJoin(work, subject)) {
      const isSafe = (): boolean => gate.allows({ disruption: "join", subject });
      if (!subject.join && !isSafe()) continue;
      busy = subject;
      announce(subject, subject.join ?? { since: work.now });
      const step = instanceStep(work, "Join", subject.name, "is announced to the members");
      announce(subject, advance(work, "join", subject, subject.join ?? { since: work.now }, { step, isSafe }));
      if (!subject.join?.done) continue;
    }
    // While its pool may not move to the target, a newcomer gets what the others have.
    const other = subject.trial ? undefined : outdated.get(subject.pool);
    const move = other && { ...other, instance: subject };
    const moves = move && decide(gate.facts, { disruption: "move", subject, move }).go === "now";
    if (moves) countMoved(rollout, subject);
    const afterJoin =
      subject.bootstrap === "existing" && work.workload.hooks.afterJoin ? { since: work.now } : undefined;
    start(subject, move && !moves ? move.from : targetRevision(work, subject), afterJoin);
  }
}
