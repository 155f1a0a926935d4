import type { Workload } from "../../api/desired.ts";
import { extend, type JsonObject, objectsAt } from "../../api/json.ts";
import { LABELS, podName } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import type { ObservedClaim, ObservedPod, ObservedSet, ObservedWorkload } from "../../api/observed.ts";
import type { Items } from "../wire/cache.ts";
import { labelOf, nameOf, timeAt, uidOf, versionOf } from "../wire/resource.ts";
import { otherBudgetsOver } from "./budgets.ts";
import type { Contents } from "./contents.ts";
import { isCopy } from "./copies.ts";
import { podDrift } from "./drift.ts";
import { managedFieldsOf } from "./managers.ts";
import { readMarks } from "./marks.ts";
import { claimantsOf, workloadOf } from "./note.ts";
import { isLabelled, isLabelledFor, type Owner } from "./ownership.ts";
import { isPending, readBudget, readClaim, readPart, readService, readSet } from "./parts.ts";
import { readPod } from "./pod.ts";
import { readRecord, recordName } from "./record.ts";
import { readStandstill, standstillName } from "./standstill.ts";
import { assembleStatefulSet } from "./stateful-set.ts";
import { byNamesake, byWorkloadLabel, claimsByWorkload, indexBy, instanceOfPod, podsByClaim } from "./survey.ts";
import type { Warning } from "./warnings.ts";

/** Events and managedFields have times in whole seconds, and a failure's Event may come just before its status. */
const EVENT_SLACK_MS = 2_000;

const byClaimant = indexBy(claimantsOf);

/** `declaredSet` gives the commit's StatefulSet of that name, if it has one. */
export function assembleWorkload(
  owner: Owner,
  contents: Contents,
  declaredSet: (name: string) => DeclaredObject | undefined,
): ObservedWorkload {
  const { source, workload } = owner;
  const isOurs = (part: JsonObject) => workloadOf(part, source) === workload.name;
  const ours = (items: Items) => (byClaimant(items).get(workload.name) ?? []).filter(isOurs);
  const labelled = (items: Items) => byWorkloadLabel(items).get(workload.name) ?? [];
  const [sets, services] = [ours(contents.sets), ours(contents.services)];
  const setUids = new Set(sets.map(uidOf));
  const pods = labelled(contents.pods).filter(
    (pod) =>
      instanceOfPod(pod) !== undefined &&
      (isLabelledFor(pod, owner) ||
        objectsAt(pod, "metadata", "ownerReferences").some(({ uid }) => setUids.has(String(uid)))),
  );
  const budget = contents.budgets.get(workload.name);
  const copies = [...labelled(contents.configMaps), ...labelled(contents.secrets)].filter(
    (object) => isCopy(object) && isLabelledFor(object, owner),
  );
  const mine = new Set([...sets, ...services, ...pods]);
  const namesakes = [contents.pods, contents.services, contents.sets].flatMap(
    (each) => byNamesake(each).get(workload.name) ?? [],
  );
  const taken = [...namesakes.filter((object) => !mine.has(object)), ...(budget && !isOurs(budget) ? [budget] : [])];
  const claims = claimsByWorkload(contents.claims).get(workload.name) ?? [];
  const stored = assembleRecord(owner, contents.configMaps.get(recordName(workload.name)));
  const standstill = contents.configMaps.get(standstillName(workload.name));
  const gated = stored.record ? stored.record.statefulSet?.name : workload.statefulSet;
  const seen: ObservedWorkload = {
    namespace: workload.namespace,
    name: workload.name,
    ...assembleSets(sets),
    ...stored,
    ...(standstill && isLabelledFor(standstill, owner) && { standstill: readStandstill(standstill) }),
    pods: Object.fromEntries(pods.map((pod) => assemblePod(pod, contents.sets, mine))),
    services: Object.fromEntries(services.map((service) => [nameOf(service), readService(service)])),
    claims: Object.fromEntries(
      claims.map((claim) => [nameOf(claim), assembleClaim(owner, claim, contents.pods, mine)]),
    ),
    copies: Object.fromEntries(copies.map((copy) => [kindAndName(copy), readPart(copy)])),
    ...(budget && isOurs(budget) && { budget: readBudget(budget) }),
    ...otherBudgetsOver(pods, undefined, contents, source),
    taken: taken.map(kindAndName),
    ...(gated !== undefined && assembleStatefulSet(owner, gated, declaredSet(gated), contents)),
  };
  const others = (seen.otherBudgets ?? [])
    .filter((one) => one.others === 0)
    .map(({ name }) => contents.budgets.get(name));
  return extend(seen, readMarks([seen.budget ? budget : undefined, ...others], { statefulSet: gated }));
}

/** With each Pod's value of the label in which its system publishes its role, so that a change shows at once. */
export function withOwnRoles(
  seen: ObservedWorkload,
  declared: Workload | undefined,
  { pods }: Contents,
): ObservedWorkload {
  const handler = declared?.hooks.role?.handler;
  if (handler?.type !== "label") return seen;
  const labelled = Object.entries(seen.pods).map(([instance, pod]) => [
    instance,
    extend(pod, { ownRole: labelOf(pods.get(podName(instance, declared)) ?? {}, handler.name) }),
  ]);
  return { ...seen, pods: Object.fromEntries(labelled) };
}

function kindAndName(object: JsonObject): string {
  return `${object.kind}/${nameOf(object)}`;
}

function assembleRecord({ source }: Owner, configMap: JsonObject | undefined): Partial<ObservedWorkload> {
  if (!configMap) return {};
  const holder = labelOf(configMap, LABELS.source);
  if (holder === undefined)
    return { unreadable: `its record, ConfigMap ${nameOf(configMap)}, has no ${LABELS.source} label` };
  return holder === source ? { ...readRecord(configMap), recordVersion: versionOf(configMap) } : { ownedBy: holder };
}

function assembleSets(objects: readonly JsonObject[]): Pick<ObservedWorkload, "sets" | "unreadable"> {
  const sets: Record<string, ObservedSet> = {};
  let unreadable: string | undefined;
  for (const object of objects) {
    const set = readSet(object);
    if ("unreadable" in set) unreadable ??= set.unreadable;
    else sets[nameOf(object)] = set;
  }
  return { sets, ...(unreadable !== undefined && { unreadable }) };
}

const withDrift = new WeakMap<JsonObject, { readonly set: JsonObject; readonly pod: ObservedPod }>();

function assemblePod(object: JsonObject, sets: Items, mine: ReadonlySet<JsonObject>): [string, ObservedPod] {
  const instance = instanceOfPod(object) ?? "";
  const set = sets.get(instance);
  if (!set || !mine.has(set)) return [instance, readPod(object)];
  const known = withDrift.get(object);
  if (known?.set === set) return [instance, known.pod];
  const pod = { ...readPod(object), ...readPart(object, podDrift(object, set)) };
  withDrift.set(object, { set, pod });
  return [instance, pod];
}

function assembleClaim(owner: Owner, object: JsonObject, pods: Items, mine: ReadonlySet<JsonObject>): ObservedClaim {
  const name = nameOf(object);
  const ours = isLabelledFor(object, owner);
  const instance = ours ? labelOf(object, LABELS.instance) : undefined;
  const isItsOwn = (pod: JsonObject) =>
    mine.has(pod) &&
    (instance === undefined ? name.endsWith(`-${instanceOfPod(pod)}`) : nameOf(pod) === podName(instance));
  const mountedBy = (podsByClaim(pods).get(name) ?? []).filter((pod) => !isItsOwn(pod)).map(nameOf);
  return extend(readClaim(object), {
    owner: ours ? "ours" : isLabelled(object) ? "other" : "none",
    ...(instance !== undefined && { instance }),
    ...(mountedBy.length > 0 && { mountedBy }),
  });
}

/** The UIDs of the parts that are held up and whose status does not say why, each with the time since when. */
export function unexplained(workload: ObservedWorkload, { sets }: Contents): ReadonlyMap<string, number> {
  const held = new Map<string, number>();
  const shared = typeof workload.statefulSet === "object" ? [workload.statefulSet] : [];
  const short = [
    ...Object.entries(workload.sets).filter(([name, set]) => set.replicas > 0 && !Object.hasOwn(workload.pods, name)),
    ...shared.filter((set) => set.replicas > Object.keys(workload.pods).length).map((set) => [set.name, set] as const),
  ];
  for (const [name, set] of short) {
    // An Event outlives its cause by an hour. A set that has been written since has had a Pod since, or a new template.
    const writes = managedFieldsOf(sets.get(name) ?? {}).map((entry) => timeAt(entry, "time") ?? 0);
    held.set(set.uid, Math.max(0, ...writes) - EVENT_SLACK_MS);
  }
  for (const pod of Object.values(workload.pods)) if (pod.node && !pod.hasRun && !pod.problem) held.set(pod.uid, 0);
  for (const claim of Object.values(workload.claims)) {
    if (claim.instance !== undefined && isPending(claim) && !claim.problem) held.set(claim.uid, 0);
  }
  return held;
}

export function explain(
  workload: ObservedWorkload,
  held: ReadonlyMap<string, number>,
  warnings: ReadonlyMap<string, Warning>,
): ObservedWorkload {
  const explained = <Part extends { readonly uid: string }>(parts: Readonly<Record<string, Part>>) => {
    const entries = Object.entries(parts).map(([name, part]): [string, Part] => {
      const warning = warnings.get(part.uid);
      const since = held.get(part.uid) ?? Number.POSITIVE_INFINITY;
      return [name, warning && warning.at >= since ? { ...part, problem: warning.problem } : part];
    });
    return Object.fromEntries(entries);
  };
  const { statefulSet } = workload;
  return {
    ...workload,
    ...(typeof statefulSet === "object" && explained({ statefulSet })),
    sets: explained(workload.sets),
    pods: explained(workload.pods),
    claims: explained(workload.claims),
  };
}
