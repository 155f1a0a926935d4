import { findConfig } from "../../../api/bodies/references.ts";
import type { Workload } from "../../../api/desired.ts";
import { compareText, digest, type JsonObject, own } from "../../../api/json.ts";
import { describeObject, objectKey } from "../../../api/objects.ts";
import type { ObservedPod, ObservedWorkload } from "../../../api/observed.ts";
import {
  type Blueprint,
  type ConfigVersion,
  MIXED,
  type PodNote,
  type StatefulSetRecord,
  type WorkloadRecord,
} from "../../../api/record.ts";
import { hashOf, type ObservedStatefulSet } from "../../../api/stateful-set.ts";
import type { World } from "../../facts/facts.ts";
import { contentDigest, referencesOf } from "../../goal/originals.ts";
import { inPlaceRule } from "../../goal/revision.ts";
import { type ObjectPlan, objectWait } from "../../objects/context.ts";
import { isAway } from "../../record/life.ts";

// A Pod reads the original ConfigMaps and Secrets, so only pawl's record knows which content it started with.

export function blueprintFor(template: JsonObject, all: readonly ConfigVersion[]): Blueprint {
  return { template, volumes: [], configs: all.filter((config) => findConfig(referencesOf(template), config)) };
}

export function revisionFor(hash: string, configs: readonly ConfigVersion[]): string {
  return configs.length > 0 ? `${hash}+${digest(configs, 6)}` : hash;
}

/** The commit's configuration that some revision reads, as far as it is applied, and why the rest is not yet. */
export function readConfigs(
  { catalog, observed }: World,
  workload: Workload,
  set: ObservedStatefulSet,
  stored: WorkloadRecord | undefined,
  objects: ObjectPlan,
): { readonly configs: readonly ConfigVersion[]; readonly pending?: string; readonly wait: "objects" | "hold" } {
  const templates = [set.template, ...Object.values(stored?.revisions ?? {}).map(({ template }) => template)];
  const configs = new Map<string, ConfigVersion>();
  let pending: string | undefined;
  let awaited: string | undefined;
  for (const template of templates) {
    for (const reference of referencesOf(template)) {
      const key = objectKey({ apiVersion: "v1", namespace: workload.namespace, ...reference });
      const [object, why] = [catalog.get(key), objects.pending.get(key)];
      // One whose pruning is held may be declared again, with other content than the Pods have read.
      const isKnown = object ?? own(observed.objects.inventory?.objects, key);
      if (!isKnown || configs.has(key) || inPlaceRule(workload, template, reference)) continue;
      if (object && why && !pending) [pending, awaited] = [`${describeObject(object)} ${why}`, key];
      const applied = findConfig(stored?.statefulSet?.configs, reference) ?? findConfig(stored?.reloadable, reference);
      const version = why || !object ? applied : { ...reference, digest: contentDigest(object.body) };
      if (version) configs.set(key, version);
    }
  }
  return {
    configs: [...configs].sort(([a], [b]) => compareText(a, b)).map(([, version]) => version),
    pending,
    wait: objectWait(objects, awaited),
  };
}

interface Pods extends Pick<StatefulSetRecord, "spent"> {
  /** The Pods, each with its revision. */
  readonly shown: ObservedWorkload["pods"];
  readonly noted: StatefulSetRecord["pods"];
  readonly blueprints: WorkloadRecord["revisions"];
}

/** A container that restarts reads the present content. Its Pod then needs a restart, even if the change is reverted. */
function readSince(note: PodNote, pod: ObservedPod, applied: readonly ConfigVersion[]): readonly ConfigVersion[] {
  if ((pod.restarts ?? 0) <= (note.restarts ?? 0)) return note.configs;
  return note.configs.map((one) => (findConfig(applied, one)?.digest === one.digest ? one : { ...one, digest: MIXED }));
}

/**
 * A Pod that is seen for the first time is taken to have the configuration of the last record, and not that of this
 * plan. If the two differ it may have either, and one restart too many is the lesser fault.
 */
export function podsOf(
  raw: ObservedWorkload,
  set: ObservedStatefulSet,
  stored: WorkloadRecord | undefined,
  { configs, pending }: ReturnType<typeof readConfigs>,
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
  const unreloaded = new Map(
    stored?.instances.map(({ reload }) => [reload?.podUid, reload?.doneAt ? [] : reload?.had]),
  );
  for (const [name, pod] of Object.entries(raw.pods)) {
    const hash = pod.revision;
    const note = own(before?.pods, name);
    const template =
      hash === set.updateHash ? set.template : known.find(([revision]) => hashOf(revision) === hash)?.[1].template;
    // Configuration that the record does not list has only now come under pawl's eyes, which restarts nothing.
    const read = note?.uid === pod.uid ? readSince(note, pod, configs) : (before?.configs ?? []);
    // What has just lost its Reload rule takes a restart, unless the Pod has loaded it.
    const loaded = [...read, ...(unreloaded.get(pod.uid) ?? []), ...(stored?.reloadable ?? [])];
    const had = configs.map((now) => findConfig(loaded, now) ?? now);
    const blueprint = template && blueprintFor(template, had);
    const revision = revisionFor(hash, blueprint?.configs ?? []);
    if (blueprint) blueprints[revision] = blueprint;
    // A template that pawl does not know may read any of it, and may come back.
    const kept = blueprint?.configs ?? had;
    const isExposed = pending !== undefined || kept.some((one) => one.digest !== findConfig(configs, one)?.digest);
    const restarts = isExposed ? ((note?.uid === pod.uid ? note.restarts : undefined) ?? pod.restarts) : undefined;
    if (kept.length > 0) noted[name] = { uid: pod.uid, configs: kept, ...(restarts && { restarts }) };
    if (own(before?.spent, name) === pod.uid && isAwaited.has(name)) spent[name] = pod.uid;
    shown[name] =
      name in spent ? { ...pod, revision, terminating: true } : revision === hash ? pod : { ...pod, revision };
  }
  const orAbsent = <T extends object>(map: T): T | undefined => (Object.keys(map).length > 0 ? map : undefined);
  return { shown, noted: orAbsent(noted), spent: orAbsent(spent), blueprints };
}
