import type { Desired } from "../api/desired.ts";
import { own } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import type { Observed, ObservedPod } from "../api/observed.ts";
import { isJoining, probeActions } from "../plan/index.ts";
import { type Behaviour, type HookFailure, type ModelState, misplacedPods } from "./state.ts";
import { learnRoles } from "./system.ts";

export interface Outlook {
  /** No Pod turns Ready, so that the forecast shows only what can be done now. */
  readonly nothingRecovers?: true;
}

/**
 * What a forecast takes for granted: whatever pawl starts will work, and whatever is at fault now stays so until
 * pawl replaces it. It also tells the model the roles that the hooks have just reported.
 */
export function assume(desired: Desired, observed: Observed, state: ModelState, outlook: Outlook): Behaviour {
  const pods = Object.values(observed.workloads).flatMap((workload) => Object.values(workload.pods));
  const problems = new Map(pods.map(({ uid, problem }) => [uid, problem]));
  const misplaced = new Set(Object.values(observed.workloads).flatMap((workload) => [...misplacedPods(workload)]));
  const failures = new Map<string, HookFailure>();
  const roles = new Map<string, Map<string, string>>();
  for (const { key, change } of probeActions(observed)) {
    const result = own(observed.attempts, key)?.result;
    if (change.type !== "RunHook" || !result) continue;
    const { hook, subject } = change.call;
    const workload = keyOf(change.workload);
    if (result.ok) {
      if (hook === "role" && result.value)
        roles.set(workload, (roles.get(workload) ?? new Map()).set(subject, result.value));
      continue;
    }
    const asked = own(observed.workloads, workload)?.record?.instances.find(({ name }) => name === subject);
    const { output, unheard } = result;
    // One that has yet to join may well have no answer.
    if (asked && !isJoining(asked)) failures.set(`${workload} ${hook} ${subject}`, { output, unheard });
  }
  for (const workload of desired.workloads) learnRoles(state, workload, roles.get(keyOf(workload)));

  const podNow = (key: string, instance: string): ObservedPod | undefined =>
    own(own(state.workloads, key)?.pods, instance);
  const reloaded = new Set<string>();
  return {
    podProblem(workload, instance, pod) {
      const problem = problems.get(pod.uid);
      if (outlook.nothingRecovers && pod.readySince === undefined) return problem ?? "starting";
      // One that asks for an earlier place may find no node, although its StatefulSet's next Pod would.
      if (!problem?.startsWith("Unschedulable") || misplaced.has(pod.uid)) return problem;
      // A claim that is made, or made anew, may be what it was waiting for.
      const [then, now] = [observed, state].map((view) =>
        Object.values(own(view.workloads, keyOf(workload))?.claims ?? {})
          .flatMap((claim) => (claim.instance === instance ? claim.uid : []))
          .sort()
          .join(),
      );
      return then === now ? problem : undefined;
    },
    hookFailure(workload, { hook, part, subject }) {
      const key = keyOf(workload);
      if (hook === "reload" && part === "hook") reloaded.add(`${key} ${subject}`);
      const before = Object.entries(own(observed.workloads, key)?.pods ?? {});
      // The health of the whole may hang on any member; an instance's own hangs on its Pod, its size and its files.
      const unchanged = before.every(([name, { uid, resources }]) => {
        const now = podNow(key, name);
        const same = now?.uid === uid && now.resources === resources && !reloaded.has(`${key} ${name}`);
        return same || (hook !== "clusterHealthy" && name !== subject);
      });
      return unchanged ? failures.get(`${key} ${hook} ${subject}`) : undefined;
    },
    resizeTrouble(workload, instance) {
      const [then, now] = [observed, state].map((view) => own(own(view.workloads, keyOf(workload))?.pods, instance));
      const trouble = then?.resources === now?.resources ? then?.resizing?.state : undefined;
      return trouble === "InProgress" ? undefined : trouble;
    },
  };
}
