import type { Work } from "../effects/work.ts";
import { answerOf, freshAnswer, lastWords } from "../facts/answers.ts";
import { afterFailure, conditionOf, hasFailed, isAvailable, whyAbsent } from "../facts/condition.ts";
import { deadlineMs, isHalted, livePodOf } from "../facts/facts.ts";
import { drainingNodeOf } from "../facts/room.ts";
import { type Hindrance, hindrance } from "../facts/waits.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";

/** After its Pod turned Ready, or pawl's work ended, a system gets this long before being unwell counts as its state. */
const SETTLING_MS = 30_000;

/** Whether the system could lose a member now. */
export type Margin =
  | { readonly is: "whole" }
  /** A hook has yet to answer, or pawl cannot get through to it. */
  | { readonly is: "unknown" }
  | {
      readonly is: "short";
      /** `text` is a whole clause. */
      readonly why: Hindrance;
      /** The member that is missing. With none, it is the whole that is unwell. */
      readonly missing?: Instance;
      /** It has lasted, so it may well outlast this process. */
      readonly fault?: true;
    };

/** While `isBusy`, the gate asks `clusterHealthy` by itself. An answer that `opens` the budget has to be fresh. */
export function marginOf(work: Work, { isBusy, opens }: { isBusy: boolean; opens: boolean }): Margin {
  if (isHalted(work)) return { is: "whole" };
  let margin: Margin | undefined;
  for (const missing of work.record.instances) {
    // Once one member is missing, only one that has failed makes it worse.
    if (margin?.is === "short" && (margin.fault || !hasFailed(work, missing))) continue;
    margin = marginWithout(work, missing) ?? margin;
  }
  return margin ?? (isBusy ? { is: "whole" } : marginOfTheWhole(work, opens));
}

function marginWithout(work: Work, missing: Instance): Margin | undefined {
  const why = whyAbsent(work, missing);
  if (!why) return undefined;
  const { is, inDoubt } = conditionOf(work, missing);
  const isUnheard = is === "checking" && why.kind === "progress" && !inDoubt;
  if (isUnheard || (why.kind === "asking" && !isNewlyBack(work, missing))) return { is: "unknown" };
  const fault = is === "failed" || isOverdue(work) || undefined;
  return { is: "short", why: { ...why, text: `${missing.name} ${why.text}` }, missing, fault };
}

/** Every new process has to ask all members. Only one that it has seen come back is missing until it answers. */
function isNewlyBack(work: Work, instance: Instance): boolean {
  const isWatched = work.policy.runner === "daemon" || work.seen.record?.progressAt !== undefined;
  return isWatched && work.now - (livePodOf(work, instance)?.readySince ?? 0) < SETTLING_MS;
}

/** Its work has made no progress for as long as the deadline allows. */
export function isOverdue(work: Work): boolean {
  return !work.out.progressed && (work.record.progressAt ?? work.now) + deadlineMs(work) <= work.now;
}

/** The hook may be about its subject, so it is asked about the member that a drain would take. */
function marginOfTheWhole(work: Work, opens: boolean): Margin {
  const { workload, record, out } = work;
  const members = workload.hooks.clusterHealthy
    ? record.instances.filter((one) => isStaying(one) && isAvailable(work, one))
    : [];
  const subject = members.find((one) => drainingNodeOf(work, one)) ?? members[0];
  if (!subject || record.pause) return { is: "whole" };
  const since = record.disruptedAt ?? 0;
  const { result, question } = opens
    ? freshAnswer(work, "clusterHealthy", subject)
    : answerOf(work, "clusterHealthy", subject, since);
  out.ask(question);
  if (!result || result.unheard) return { is: "unknown" };
  if (result.ok) return { is: "whole" };
  const why = hindrance("ClusterUnhealthy", `clusterHealthy fails: ${lastWords(result)}`);
  // A run that ended now would leave the budget closed on a system that is only catching up, or has had one bad moment.
  const isEarly =
    afterFailure(result, why).inDoubt || (record.disruptedAt !== undefined && !out.reached(since + SETTLING_MS));
  if (isEarly) out.wait("timer", why.code, why.text);
  return { is: "short", why, fault: !isEarly || undefined };
}
