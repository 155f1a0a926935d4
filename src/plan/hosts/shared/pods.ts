import type { Workload } from "../../../api/desired.ts";
import { compareText, digest, type JsonObject, own } from "../../../api/json.ts";
import { comparedBody, memoised } from "../../../api/object-body.ts";
import { describeObject, objectKey } from "../../../api/objects.ts";
import type { ObservedPod, ObservedWorkload } from "../../../api/observed.ts";
import type { Blueprint, ConfigVersion, PodNote, StatefulSetRecord, WorkloadRecord } from "../../../api/record.ts";
import { configReferences } from "../../../api/references.ts";
import { withStandIns } from "../../../api/stand-ins.ts";
import { hashOf, type ObservedStatefulSet } from "../../../api/stateful-set.ts";
import type { World } from "../../facts/facts.ts";
import { reloads } from "../../goal/revision.ts";
import type { ObjectPlan } from "../../objects/context.ts";
import { isAway } from "../../record/life.ts";

// A Pod reads the original ConfigMaps and Secrets, so only pawl's record knows which content it started with.

export function blueprintFor(template: JsonObject, all: readonly ConfigVersion[]): Blueprint {
  const reads = ({ kind, name }: ConfigVersion): boolean =>
    referencesOf(template).some((one) => one.kind === kind && one.name === name);
  return { template, volumes: [], configs: all.filter(reads) };
}

export function revisionFor(hash: string, configs: readonly ConfigVersion[]): string {
  return configs.length > 0 ? `${hash}+${digest(configs, 6)}` : hash;
}

const referencesOf = memoised(configReferences);

/** The commit's configuration that some revision reads, as far as it is applied, and why the rest is not yet. */
export function readConfigs(
  { catalog }: World,
  workload: Workload,
  set: ObservedStatefulSet,
  stored: WorkloadRecord | undefined,
  objects: ObjectPlan,
): { readonly configs: readonly ConfigVersion[]; readonly pending?: string } {
  const templates = [set.template, ...Object.values(stored?.revisions ?? {}).map(({ template }) => template)];
  const configs = new Map<string, ConfigVersion>();
  let pending: string | undefined;
  for (const template of templates) {
    for (const reference of referencesOf(template)) {
      const key = objectKey({ apiVersion: "v1", namespace: workload.namespace, ...reference });
      const [object, why] = [catalog.get(key), objects.pending.get(key)];
      if (!object || configs.has(key) || reloads(workload, template, reference)) continue;
      if (why) pending ??= `${describeObject(object)} ${why}`;
      const applied = stored?.statefulSet?.configs.find(
        ({ kind, name }) => kind === reference.kind && name === reference.name,
      );
      const version = why ? applied : { ...reference, digest: contentDigest(object.body) };
      if (version) configs.set(key, version);
    }
  }
  return { configs: [...configs].sort(([a], [b]) => compareText(a, b)).map(([, version]) => version), pending };
}

const contentDigest = memoised((body: JsonObject): string => {
  const { data, binaryData } = comparedBody(withStandIns(body));
  return digest({ data, binaryData });
});

interface Pods extends Pick<StatefulSetRecord, "spent"> {
  /** The Pods, each with its revision. */
  readonly shown: ObservedWorkload["pods"];
  readonly noted: StatefulSetRecord["pods"];
  readonly blueprints: WorkloadRecord["revisions"];
}

/**
 * A Pod that is seen for the first time is taken to have the configuration of the last record, and not that of this
 * plan. If the two differ it may have either, and one restart too many is the lesser fault.
 */
export function podsOf(
  raw: ObservedWorkload,
  set: ObservedStatefulSet,
  stored: WorkloadRecord | undefined,
  configs: readonly ConfigVersion[],
): Pods {
  const before = stored?.statefulSet;
  const known = Object.entries(stored?.revisions ?? {});
  const [shown, noted, spent, blueprints]: [
    Record<string, ObservedPod>,
    Record<string, PodNote>,
    Record<string, string>,
    Record<string, Blueprint>,
  ] = [{}, {}, {}, {}];
  const isAwaited = new Set(
    stored?.instances.filter((one) => one.exit ?? one.creating ?? isAway(one)).map(({ name }) => name),
  );
  for (const [name, pod] of Object.entries(raw.pods)) {
    const hash = pod.revision;
    const note = own(before?.pods, name);
    const template =
      hash === set.updateHash ? set.template : known.find(([revision]) => hashOf(revision) === hash)?.[1].template;
    // Configuration that the record does not list has only now come under pawl's eyes, which restarts nothing.
    const read = note?.uid === pod.uid ? note.configs : (before?.configs ?? []);
    const had = configs.map((now) => read.find(({ kind, name }) => kind === now.kind && name === now.name) ?? now);
    const blueprint = template && blueprintFor(template, had);
    const revision = revisionFor(hash, blueprint?.configs ?? []);
    if (blueprint) blueprints[revision] = blueprint;
    if (blueprint?.configs.length) noted[name] = { uid: pod.uid, configs: blueprint.configs };
    if (own(before?.spent, name) === pod.uid && isAwaited.has(name)) spent[name] = pod.uid;
    shown[name] =
      name in spent ? { ...pod, revision, terminating: true } : revision === hash ? pod : { ...pod, revision };
  }
  const orAbsent = <T extends object>(map: T): T | undefined => (Object.keys(map).length > 0 ? map : undefined);
  return { shown, noted: orAbsent(noted), spent: orAbsent(spent), blueprints };
}
