import { extend } from "../../api/json.ts";
import { runSwitchover } from "../effects/hooks.ts";
import type { Work } from "../effects/work.ts";
import { takeCensus } from "../gate/census.ts";
import { decide } from "../gate/gate.ts";
import type { Disruption, GateFacts, Intent } from "../gate/intent.ts";
import type { Move, Rollout } from "../rollout/moves.ts";
import { runBeforeRollout } from "./before-rollout.ts";

/** The gate, as a stage uses it. Each stage opens its own, and so sees what the earlier ones have set going. */
export class Gate {
  readonly facts: GateFacts;
  private ranBeforeRollout = false;

  constructor(
    private readonly work: Work,
    rollout: Rollout = { moves: new Map(), moved: new Set(), newInstancesOnly: new Map() },
  ) {
    this.facts = extend(work, {
      rollout,
      census: takeCensus(work, rollout),
      earlierAsks: work.out.kinds.has("asking"),
    });
  }

  /** Puts out the verdict's waits and questions, and runs the hook that it asks for. */
  allows(intent: Intent<Disruption>): boolean {
    const { work } = this;
    const verdict = work.out.note(decide(this.facts, intent));
    if (verdict.go === "afterSwitchover" && "subject" in intent) {
      const [{ subject }, candidate] = [intent, verdict.candidate.name];
      if (subject.switchover?.candidate !== candidate) subject.switchover = { since: work.now, candidate };
      // The candidate's own hand-over is being undone, and its hook will have to run anew.
      verdict.candidate.switchover &&= undefined;
      runSwitchover(work, subject, subject.switchover);
    }
    if (verdict.go === "afterBeforeRollout" && !this.ranBeforeRollout) {
      this.ranBeforeRollout = true;
      runBeforeRollout(work);
    }
    return verdict.go === "now";
  }

  allowsMove(move: Move): boolean {
    return this.allows({ disruption: "move", subject: move.instance, move });
  }
}
