import type { Action } from "../../api/action.ts";
import { PROBE_HOOKS, type Workload } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView, ObservedWorkload } from "../../api/observed.ts";
import type { InstanceRecord } from "../../api/record.ts";
import { isMember } from "../record/life.ts";
import { answerToken, hookAction } from "./answers.ts";
import { bounded, expandProbe, identityVariables, peersOf } from "./variables.ts";

/** The asking hooks as last reconciled, once for each member that is Ready. A plan may run these and no others. */
export function probeActions(view: ClusterView, declared: readonly Workload[] = []): readonly Action[] {
  const manifests = new Map(declared.map((workload) => [keyOf(workload), workload]));
  return Object.values(view.workloads).flatMap((seen) => probesOf(seen, manifests.get(keyOf(seen))));
}

/** One that was taken over while it was down has no join to wait for. */
export function isJoining({ membership, creating }: InstanceRecord): boolean {
  return membership === "possible" && creating === true;
}

function probesOf(seen: ObservedWorkload, workload: Workload | undefined): Action[] {
  const { namespace, name, record, pods, sets } = seen;
  if (!record) return [];
  const id = { namespace, name, statefulSet: record.statefulSet?.name };
  const ready = record.instances.filter((one) => isMember(one) && own(pods, one.name)?.readySince !== undefined);
  return ready.flatMap((instance) =>
    PROBE_HOOKS.flatMap((hook) => {
      // One that is joining is asked only for its role, since it may have been elected since pawl last looked.
      if (isJoining(instance) && hook !== "role") return [];
      const probe = record.probes[hook];
      const host = probe?.runOn === "Peer" ? ready.find((peer) => peer !== instance && !isJoining(peer)) : instance;
      if (!probe || !host || (hook === "memberId" && instance.memberId !== undefined)) return [];
      const identity = identityVariables(id, record, instance);
      const peers = () =>
        workload ? bounded(peersOf({ id, record, workload }, instance)) : own(sets, instance.name)?.start.peers;
      const expanded = expandProbe(probe, (key) => (key === "PAWL_PEERS" ? peers() : identity(key)));
      const token = answerToken(hook, probe, seen, instance);
      return hookAction(id, { hook, part: "hook", subject: instance.name }, expanded, host.name, token);
    }),
  );
}
