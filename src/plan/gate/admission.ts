import type { Action } from "../../api/action.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { resultFor } from "../facts/attempt.ts";
import { blueprintOf } from "../facts/facts.ts";
import { hindrance, waitBecause } from "../facts/waits.ts";
import { later, type Need, type Replacing } from "./need.ts";

/** How long the server's consent to a revision's Pods is relied on before it is asked again. */
const ADMISSION_MS = 300_000;

/** A dry run shows that the server would let the next Pod in. Otherwise its StatefulSet could never make it. */
export const nextPodAdmitted: Need<Replacing> = (facts, { subject, move }) => {
  const { id, record, observed } = facts;
  const revision = move?.target.revision ?? subject.revision ?? "";
  const blueprint = blueprintOf(facts, revision);
  // A resize that has begun is the server's to refuse.
  if (!blueprint || (subject.resize?.revision === revision && !subject.resize.failed)) return undefined;
  const { name: instance, ordinal, pool, node, daemon } = subject;
  const stamp = { ordinal, pool, naming: record.naming, revision, node, daemon };
  const key = `${keyOf(id)} check the Pods of revision ${revision}`;
  const check: Action = {
    key,
    token: revision,
    change: { type: "CheckPod", workload: id, instance, stamp, blueprint },
  };
  const result = resultFor(own(observed.attempts, key), revision);
  if (result?.ok) return result.finishedAt + ADMISSION_MS > facts.now ? undefined : { go: "now", questions: [check] };
  const why = !result
    ? hindrance("Asking", "its next Pod is being checked", "asking")
    : result.refused
      ? hindrance("PodRefused", `the cluster would refuse its next Pod: ${result.output}`, "blocked")
      : hindrance("WriteFailing", `its next Pod cannot be checked: ${result.output}`);
  return { ...later(waitBecause(subject, why)), questions: [check] };
};
