import { advance } from "../effects/hooks.ts";
import { instanceStep } from "../effects/steps.ts";
import type { Work } from "../effects/work.ts";
import { isActing } from "../facts/answers.ts";
import { instanceNamed } from "../facts/facts.ts";
import { isUp } from "../facts/health.ts";
import { firstToGo } from "../gate/order.ts";

/** Runs `beforeRollout` for the instance that would restart first. If that goes down meanwhile, the hook begins anew. */
export function runBeforeRollout(work: Work): void {
  const { record } = work;
  const begun = record.beforeRollout;
  if (begun?.task.done) return;
  const up = record.instances.filter((one) => isUp(work, one) && !one.exit?.cleared);
  const subject = begun ? instanceNamed(work, begun.instance) : work.out.note(firstToGo(work, up, "the rollout")).first;
  if (!subject || !(up.includes(subject) || isActing(work, subject))) {
    record.beforeRollout &&= undefined;
    return;
  }
  const step = instanceStep(work, "Run", subject.name, "beforeRollout, once for the new revision");
  const task = advance(work, "beforeRollout", subject, begun?.task ?? { since: work.now }, { step });
  record.beforeRollout = { instance: subject.name, task };
}
