import type { Eviction, WorkloadChange } from "../api/action.ts";
import { volumeClass, volumeSize } from "../api/bodies/volumes.ts";
import type { Outcome } from "../api/cluster.ts";
import { DONE } from "../api/cluster.ts";
import { own, sameJson } from "../api/json.ts";
import { LABELS } from "../api/names.ts";
import type { ObservedPod } from "../api/observed.ts";
import { gateHolder } from "../api/stateful-set.ts";
import { isUp, type ModelState, newUid, type Parts, partsOf, systemOf } from "./state.ts";
import { changeStatefulSet } from "./stateful-set.ts";

type Write = Exclude<WorkloadChange, { type: "RunHook" }>;
type WriteOf<Type extends Write["type"]> = Extract<Write, { type: Type }>;

const CONFLICT: Outcome = { status: "conflict", output: "the object has changed" };

/** Changes the entry if it is still the object that was meant. */
function update<T extends { readonly uid: string }>(
  map: Record<string, T>,
  name: string,
  uid: string,
  change: NoInfer<Partial<T>>,
): Outcome {
  const current = own(map, name);
  if (current?.uid !== uid) return CONFLICT;
  map[name] = { ...current, ...change };
  return DONE;
}

function remove(map: Record<string, { readonly uid: string }>, name: string, uid: string): Outcome {
  if (own(map, name)?.uid === uid) delete map[name];
  return DONE;
}

/** What the API server does at once. What controllers and kubelets do about it is left to `tick`. */
export function performWrite(state: ModelState, change: Write, source: string): Outcome {
  const parts = partsOf(state, change.workload);
  switch (change.type) {
    case "WriteRecord":
    case "DeleteRecord": {
      if (parts.recordVersion !== change.expectedVersion) return CONFLICT;
      const record = change.type === "WriteRecord" ? change.record : undefined;
      Object.assign(parts, { record, recordVersion: record && newUid(state) });
      return DONE;
    }
    case "CreateCopy":
      parts.copies[`${change.config.kind}/${change.name}`] ??= { uid: newUid(state) };
      return DONE;
    case "DeleteCopy":
      return remove(parts.copies, `${change.kind}/${change.name}`, change.uid);
    case "ApplyBudget":
      parts.budget = { uid: parts.budget?.uid ?? newUid(state), ...change.budget };
      return DONE;
    case "DeleteBudget":
      if (parts.budget?.uid === change.uid) Object.assign(parts, { budget: undefined, marks: undefined });
      return DONE;
    case "MarkBudget": {
      const until = Object.fromEntries(change.instances.map((instance) => [instance, change.until]));
      parts.marks = change.instances.length > 0 ? { budget: change.name, until } : undefined;
      return DONE;
    }
    case "ApplyService":
      parts.services[change.instance] = { uid: own(parts.services, change.instance)?.uid ?? newUid(state) };
      return DONE;
    case "DeleteService":
      return remove(parts.services, change.instance, change.uid);
    case "CreateClaim":
      return createClaim(state, parts, change);
    case "AdoptClaim":
      return update(parts.claims, change.name, change.uid, { owner: "ours", instance: change.instance });
    case "GrowClaim":
      return update(parts.claims, change.name, change.uid, { requested: change.size });
    case "DeleteClaim":
      if (change.ifUnbound && own(parts.claims, change.name)?.bound) return CONFLICT;
      update(parts.claims, change.name, change.uid, { terminating: true });
      return DONE;
    case "CheckPod":
      return DONE;
    case "ApplySet":
      return applySet(state, parts, change);
    case "ScaleSet":
      return update(parts.sets, change.instance, change.uid, {
        replicas: change.replicas,
        scaledBy: undefined,
        settled: false,
      });
    case "DeleteSet":
      delete systemOf(state, change.workload).lastHooks[change.instance];
      return remove(parts.sets, change.instance, change.uid);
    case "SteerSet":
    case "ReleaseSet":
    case "OrphanSet":
      return changeStatefulSet(parts, change, gateHolder(source, parts), (eviction) =>
        budgetAllows(parts, eviction, state.now),
      );
    case "EvictPod":
    case "DeletePod":
      return deletePod(parts, change, state.now);
    case "LabelPod": {
      const { [LABELS.role]: role, [LABELS.revision]: revision } = change.labels;
      const labelled = { ...(role !== undefined && { role: role ?? undefined }), ...(revision && { revision }) };
      const drift = role === undefined ? driftWithout(parts, change.instance, "metadata.labels") : {};
      return update(parts.pods, change.instance, change.uid, { ...labelled, ...drift });
    }
    case "ResizePod":
      if (!state.canResize) return { status: "refused", output: "the server has no resize subresource" };
      return update(parts.pods, change.instance, change.uid, {
        ...driftWithout(parts, change.instance, ".resources."),
        resources: change.resources,
        resizing: { state: "InProgress", message: "" },
      });
  }
}

function driftWithout({ pods }: Parts, instance: string, mended: string): Pick<ObservedPod, "drift"> {
  return {
    drift: own(pods, instance)?.drift?.filter(
      ({ field }) => field.startsWith("spec.template") || !field.includes(mended),
    ),
  };
}

function createClaim(state: ModelState, parts: Parts, { name, instance, template }: WriteOf<"CreateClaim">): Outcome {
  if (own(parts.claims, name)) return CONFLICT;
  const storageClass = volumeClass(template) ?? state.storageClasses?.find((one) => one.isDefault)?.name;
  const requested = volumeSize(template);
  const owner = parts.statefulSet ? "none" : "ours";
  parts.claims[name] = { uid: newUid(state), owner, instance, bound: false, storageClass, requested, reach: {} };
  return DONE;
}

function applySet(state: ModelState, parts: Parts, change: WriteOf<"ApplySet">): Outcome {
  const { instance, stamp, start, replicas, blueprint } = change;
  const old = own(parts.sets, instance);
  systemOf(state, change.workload).blueprints[stamp.revision] = blueprint;
  const problem = old && sameJson(old.stamp, stamp) ? old.problem : undefined;
  const identity = { uid: old?.uid ?? newUid(state), createdAt: old?.createdAt ?? state.now };
  parts.sets[instance] = { ...identity, stamp, start, replicas, settled: false, problem };
  return DONE;
}

function deletePod(parts: Parts, change: WriteOf<"EvictPod" | "DeletePod">, now: number): Outcome {
  const pod = own(parts.pods, change.instance);
  if (pod?.uid !== change.uid) return DONE;
  const ready = isUp(pod);
  if (ready && change.type === "DeletePod" && change.ifDown) return CONFLICT;
  if (ready && change.type === "EvictPod" && !budgetAllows(parts, change, now)) {
    return { status: "failed", output: "the disruption budget allows no more Pods to be down" };
  }
  // Under its own marks pawl deletes the Pod.
  const evicted = change.type === "EvictPod" && change.budget === undefined;
  return update(parts.pods, change.instance, change.uid, { terminating: true, ...(evicted && { evicted }) });
}

function budgetAllows(
  { budget, marks, pods, sets }: Parts,
  { instance, budget: excused }: Eviction,
  now: number,
): boolean {
  const covers = (name: string): boolean => !budget?.exceptPools.includes(own(sets, name)?.stamp.pool ?? "");
  if (!budget || !covers(instance)) return true;
  const isMarked = (name: string): boolean => marks?.budget !== excused && (own(marks?.until, name) ?? 0) > now;
  const healthy = Object.entries(pods).filter(([name, pod]) => covers(name) && isUp(pod) && !isMarked(name));
  return healthy.length > budget.minAvailable;
}
