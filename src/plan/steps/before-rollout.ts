import { advance } from "../effects/hooks.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { instanceNamed } from "../facts/facts.ts";
import { isFaulty, isUp } from "../facts/health.ts";
import { firstToGo } from "../gate/order.ts";
import { isStaying } from "../record/life.ts";

/** Runs `beforeRollout` for the sound instance that would restart first, and for another if that one fails meanwhile. */
export function runBeforeRollout(work: Work): void {
  const { record } = work;
  const begun = record.beforeRollout;
  if (begun?.task.done) return;
  const up = record.instances.filter((one) => isUp(work, one) && !one.exit?.cleared);
  const sound = up.filter((one) => isStaying(one) && !isFaulty(work, one));
  const candidates = sound.length > 0 ? sound : up;
  const chosen = instanceNamed(work, begun?.instance);
  const goesOn = chosen && (candidates.includes(chosen) || isActing(work, chosen));
  const subject = goesOn ? chosen : work.out.note(firstToGo(work, candidates, "beforeRollout")).first;
  if (!subject) return;
  const step = instanceStep(work, "Run", subject.name, "beforeRollout, once for the new revision");
  const task = advance(work, "beforeRollout", subject, goesOn && begun ? begun.task : { since: work.now }, { step });
  record.beforeRollout = { instance: subject.name, task };
}
