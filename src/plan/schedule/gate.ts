import { runSwitchover } from "../effects/hooks.ts";
import { noteDisruption, noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { takeCensus } from "../gate/census.ts";
import { decide, type GateFacts, type Need, type Verdict } from "../gate/need.ts";
import { ROLLOUT } from "../gate/revision.ts";
import type { Instance } from "../record/draft.ts";
import type { Move, Rollout } from "../rollout/moves.ts";
import { runBeforeRollout } from "./before-rollout.ts";

/** Puts needs to the facts, says the wait, asks the questions, and runs the hook that a verdict calls for. */
export class Gate {
  private counted: GateFacts | undefined;
  private ranBeforeRollout = false;

  constructor(
    private readonly work: Work,
    private readonly rollout: Rollout = { moves: new Map(), moved: new Set(), newInstancesOnly: new Map() },
  ) {}

  get facts(): GateFacts {
    this.counted ??= { ...this.work, rollout: this.rollout, census: takeCensus(this.work) };
    return this.counted;
  }

  /** For after steps that may have changed who is a member. */
  recount(): void {
    this.counted = undefined;
  }

  ask<J>(needs: readonly Need<J>[], job: J): Verdict {
    const { work } = this;
    const verdict = work.out.note(decide(this.facts, needs, job));
    if (verdict.go === "afterSwitchover") handOver(work, verdict.subject, verdict.candidate);
    if (verdict.go === "afterCallingOff") callOffHandOver(work, verdict.subject);
    if (verdict.go === "afterBeforeRollout" && !this.ranBeforeRollout) {
      this.ranBeforeRollout = true;
      runBeforeRollout(work);
    }
    return verdict;
  }

  allows<J>(needs: readonly Need<J>[], job: J): boolean {
    return this.ask(needs, job).go === "now";
  }

  allowsMove(move: Move): boolean {
    return this.allows(ROLLOUT, { subject: move.instance, move });
  }
}

function handOver(work: Work, leader: Instance, { name: candidate }: Instance): void {
  if (!leader.switchover) noteProgress(work);
  if (leader.switchover?.candidate !== candidate) leader.switchover = { since: work.now, candidate };
  runSwitchover(work, leader, leader.switchover);
}

/** The hand-over may have happened although its hook has failed, so all roles are asked for again. */
export function callOffHandOver(work: Work, leader: Instance): void {
  if (!leader.switchover || isActing(work, leader)) return;
  leader.switchover = undefined;
  noteDisruption(work);
}
