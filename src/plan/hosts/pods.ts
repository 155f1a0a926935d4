import type { Step } from "../../api/action.ts";
import { LABELS } from "../../api/names.ts";
import type { ObservedPod } from "../../api/observed.ts";
import { type Work, write } from "../effects/work.ts";
import { markedBudget } from "../facts/budget.ts";
import type { Known } from "../facts/facts.ts";
import type { Instance } from "../record/draft.ts";
import type { Replacement } from "./host.ts";

export function endPod(
  work: Work,
  { name: instance }: Instance,
  { uid }: ObservedPod,
  how: Replacement,
  step: Step | undefined,
): void {
  if (how === "evict")
    write(work, `evict ${instance}`, { type: "EvictPod", instance, uid, budget: markedBudget(work) }, { step });
  else
    write(
      work,
      `replace ${instance}`,
      { type: "DeletePod", instance, uid, ifDown: how === "deleteIfDown" || undefined },
      { step },
    );
}

type Patch = Readonly<Record<string, string | null>>;

interface Labelling {
  readonly labels: Patch;
  readonly annotations?: Patch;
  readonly took?: string;
  readonly step?: Step;
}

/** `what` is as for `write`. */
export function labelPod(
  work: Work<Known>,
  what: string,
  { name: instance }: Pick<Instance, "name">,
  { uid }: ObservedPod,
  { labels, annotations = {}, took, step }: Labelling,
): void {
  write(work, `${what} of ${instance}`, { type: "LabelPod", instance, uid, labels, annotations, took }, { step });
}

/** Makes a live Pod's role label say `role`, or takes it off. */
export function labelRole(work: Work<Known>, name: string, pod: ObservedPod, role?: string, leads = false): void {
  if (pod.terminating || pod.role === role) return;
  const what = role === undefined ? "remove the role label" : "label the role";
  labelPod(work, what, { name }, pod, { labels: { [LABELS.role]: role ?? null }, took: leads ? role : undefined });
}
