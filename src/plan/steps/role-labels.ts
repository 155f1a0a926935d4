import type { Work } from "../effects/work.ts";
import { answerOf } from "../facts/answers.ts";
import { isUp } from "../facts/condition.ts";
import { podOf } from "../facts/facts.ts";
import { shardOf } from "../facts/roles.ts";
import { labelRole } from "../hosts/pods.ts";
import type { Instance } from "../record/draft.ts";
import { isMember } from "../record/life.ts";

/** An election ends some time after the leader's Pod has failed, so a shard with no leader is asked often for a while. */
const ELECTION_PACE = { everyMs: 1_000, awaited: true };
const ELECTION_MS = 60_000;

/** Keeps each Pod's role label equal to what its hook says. */
export function labelRoles(work: Work): void {
  const { hooks, roles } = work.workload;
  const { instances, progressAt = 0 } = work.record;
  const answers = new Map<Instance, string | undefined>();
  const outstanding = new Set<Instance>();
  for (const instance of hooks.role ? instances : []) {
    if (!isMember(instance) || !isUp(work, instance)) continue;
    const { result, question } = answerOf(work, "role", instance);
    work.out.ask(question);
    if (result?.ok) answers.set(instance, roles.includes(result.value ?? "") ? result.value : undefined);
    else if (!result) outstanding.add(instance);
  }
  const leader = roles.at(-1);
  const leaders = [...answers].flatMap(([instance, role]) => (role === leader ? instance : []));
  const shardsOf = (some: readonly Instance[]) => new Set(some.map((one) => shardOf(work, one)));
  const [led, newlyLed] = [shardsOf(leaders), shardsOf(leaders.filter((one) => podOf(work, one)?.role !== leader))];
  for (const instance of progressAt + ELECTION_MS > work.now ? answers.keys() : [])
    if (!led.has(shardOf(work, instance))) work.out.ask(answerOf(work, "role", instance, 0, ELECTION_PACE).question);
  const named = new Map(hooks.role && instances.map((one) => [one.name, one]));
  for (const [name, pod] of Object.entries(work.seen.pods)) {
    // A Pod that another tool has scaled away is no instance, but takes traffic until Kubernetes comes to it.
    const instance = named.get(name);
    // One StatefulSet may hold several shards, so a leader that has only answered sooner deposes nobody.
    const taken = instance && outstanding.has(instance) ? newlyLed : led;
    const deposed = pod.role === leader && taken.has(instance ? shardOf(work, instance) : "");
    // A hook that fails once must not cut a leader's traffic, so a label stays until it is known to be wrong.
    const kept = hooks.role && !deposed ? pod.role : undefined;
    const role = instance && answers.has(instance) ? answers.get(instance) : kept;
    labelRole(work, name, pod, role, role === leader);
  }
}
