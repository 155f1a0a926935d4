import { LABELS } from "../../api/names.ts";
import type { Work } from "../effects/work.ts";
import { answerOf } from "../facts/answers.ts";
import { livePodOf } from "../facts/facts.ts";
import { isUp } from "../facts/health.ts";
import { shardOf } from "../facts/roles.ts";
import { labelPod } from "../hosts/pods.ts";
import type { Instance } from "../record/draft.ts";
import { isMember } from "../record/life.ts";

/** An election ends some time after the leader's Pod has failed, so a shard with no leader is asked often for a while. */
const ELECTION_POLL_MS = 1_000;
const ELECTION_MS = 60_000;

/** Keeps each Pod's role label equal to what its hook says. */
export function labelRoles(work: Work): void {
  const { hooks, roles } = work.workload;
  const { instances, progressAt = 0 } = work.record;
  const answers = new Map<Instance, string | undefined>();
  for (const instance of hooks.role ? instances : []) {
    if (!isMember(instance) || !isUp(work, instance)) continue;
    const { result, question } = answerOf(work, "role", instance);
    work.out.ask(question);
    if (result?.ok) answers.set(instance, roles.includes(result.value ?? "") ? result.value : undefined);
  }
  const leader = roles.at(-1);
  const led = new Set([...answers].flatMap(([instance, role]) => (role === leader ? shardOf(work, instance) : [])));
  for (const instance of progressAt + ELECTION_MS > work.now ? answers.keys() : [])
    if (!led.has(shardOf(work, instance))) work.out.ask(answerOf(work, "role", instance, 0, ELECTION_POLL_MS).question);
  for (const instance of instances) {
    const pod = livePodOf(work, instance);
    // A hook that fails once must not cut a leader's traffic, so a label stays until it is known to be wrong.
    const kept = hooks.role && !(pod?.role === leader && led.has(shardOf(work, instance))) ? pod?.role : undefined;
    const role = answers.has(instance) ? answers.get(instance) : kept;
    if (!pod || role === pod.role) continue;
    const took = role === leader ? role : undefined;
    labelPod(work, "label the role", instance, pod, { labels: { [LABELS.role]: role ?? null }, took });
  }
  // A Pod that another tool has scaled away is asked nothing, but takes traffic until Kubernetes comes to it.
  for (const [name, pod] of led.has("") ? Object.entries(work.seen.pods) : [])
    if (pod.role === leader && !pod.terminating && !instances.some((one) => one.name === name))
      labelPod(work, "remove the role label", { name }, pod, { labels: { [LABELS.role]: null } });
}
