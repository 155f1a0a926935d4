import { podNeeds } from "../../api/bodies/pod-needs.ts";
import { findConfig, renameConfigs } from "../../api/bodies/references.ts";
import { volumeClass } from "../../api/bodies/volumes.ts";
import { objectAt, stringAt } from "../../api/json.ts";
import { Latest } from "../../api/memo.ts";
import type { Blueprint } from "../../api/record.ts";
import { coreKey, type Target } from "./revision.ts";

const needs = new Latest<readonly string[]>();

/** The keys of the objects that must exist for a Pod of this blueprint to start. */
export function objectsNeeded(namespace: string, blueprint: Blueprint): readonly string[] {
  return needs.get(blueprint, [namespace], () => findNeeds(namespace, blueprint));
}

function findNeeds(namespace: string, blueprint: Blueprint): readonly string[] {
  const { template, configs } = blueprint;
  // What is read through a copy is not needed in the original.
  const spec = objectAt(
    renameConfigs(template, (one) => (findConfig(configs, one) ? "" : one.name)),
    "spec",
  );
  return [
    ...new Set(
      podNeeds(namespace, spec)
        .map(({ key }) => key)
        .sort(),
    ),
    ...classesOf(blueprint),
  ];
}

/** The keys of the priority, runtime and storage classes that it names. */
export function classesOf({ template, volumes }: Pick<Blueprint, "template" | "volumes">): readonly string[] {
  const named = (kind: string, name: string | undefined): string[] => (name ? [`${kind}//${name}`] : []);
  return [
    ...named("scheduling.k8s.io/PriorityClass", stringAt(template, "spec", "priorityClassName")),
    ...named("node.k8s.io/RuntimeClass", stringAt(template, "spec", "runtimeClassName")),
    ...volumes.flatMap((volume) => named("storage.k8s.io/StorageClass", volumeClass(volume))),
  ];
}

/** Those, and the originals of its copies: if the server refuses an original, its copy is no better. */
export function objectsReferred(namespace: string, byPool: ReadonlyMap<string, Target>): readonly string[] {
  return [...byPool.values()].flatMap(({ blueprint }) => [
    ...objectsNeeded(namespace, blueprint),
    ...blueprint.configs.map(({ kind, name }) => coreKey(kind, namespace, name)),
  ]);
}

/** Whether the object with this key has a say in which Pods the namespace lets in. */
export function limitsPods(key: string, namespace: string): boolean {
  return key.startsWith(`/LimitRange/${namespace}/`) || key.startsWith(`/ResourceQuota/${namespace}/`);
}
