import { advance } from "../effects/hooks.ts";
import { noteDisruption, noteProgress } from "../effects/progress.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { isOut, isUp } from "../facts/condition.ts";
import { instanceNamed, livePodOf } from "../facts/facts.ts";
import { firstToGo } from "./order.ts";

/**
 * Runs `beforeRollout` for the available instance that would restart first, or with none for any that runs. If that goes
 * down meanwhile, the hook begins anew.
 */
export function runBeforeRollout(work: Work): void {
  const { record } = work;
  const begun = record.beforeRollout;
  if (begun?.task.done) return;
  const present = record.instances.filter((one) => !one.exit?.cleared && livePodOf(work, one)?.running);
  const up = present.filter((one) => isUp(work, one));
  const able = up.length > 0 ? up : present;
  const sound = able.filter((one) => !isOut(work, one));
  const subject = begun
    ? instanceNamed(work, begun.instance)
    : work.out.note(firstToGo(work, sound.length > 0 ? sound : able, "the rollout")).first;
  if (!subject || !(able.includes(subject) || isActing(work, subject))) {
    record.beforeRollout &&= undefined;
    return;
  }
  const step = instanceStep(work, "Run", subject.name, "beforeRollout, once for the new revision");
  const task = advance(work, "beforeRollout", subject, begun?.task ?? { since: work.now }, { step });
  record.beforeRollout = { instance: subject.name, task };
  if (!begun) noteProgress(work);
  if (task.done) noteDisruption(work);
}
