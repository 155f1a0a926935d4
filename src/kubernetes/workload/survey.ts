import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS, podName } from "../../api/names.ts";
import type { Items } from "../wire/cache.ts";
import { hasFinished, labelOf, nameOf } from "../wire/resource.ts";

/** Indexes of one namespace's objects, so that observing it takes time in proportion to its size. */
type Index = (items: Items) => ReadonlyMap<string, readonly JsonObject[]>;

export function indexBy(keysOf: (object: JsonObject) => readonly (string | undefined)[]): Index {
  const keys = memoised((object: JsonObject) => [...new Set(keysOf(object))]);
  return memoised((items: Items) => {
    const index = new Map<string, JsonObject[]>();
    for (const name of [...items.keys()].sort()) {
      const object = items.get(name) ?? {};
      for (const key of keys(object)) {
        if (key === undefined) continue;
        const group = index.get(key);
        if (group) group.push(object);
        else index.set(key, [object]);
      }
    }
    return index;
  });
}

export const byWorkloadLabel = indexBy((object) => [labelOf(object, LABELS.workload)]);

/** By each Workload of which this could be an instance's name. Others, such as a Deployment's Pods, can never collide. */
export const byNamesake = indexBy((object) => {
  const shape = object.kind === "Pod" ? /^(.+)-\d+-0$/ : /^(.+)-\d+$/;
  return prefixes(shape.exec(nameOf(object))?.[1]?.split("-") ?? []);
});

/** By its label, and by each `<workload>` for which its name contains `-<workload>-`. */
export const claimsByWorkload = indexBy((claim) => {
  const inner = nameOf(claim).split("-").slice(1, -1);
  return [labelOf(claim, LABELS.workload), ...inner.flatMap((_, start) => prefixes(inner.slice(start)))];
});

export const podsByClaim = indexBy((pod) =>
  hasFinished(pod)
    ? []
    : objectsAt(pod, "spec", "volumes").map((each) => stringAt(each, "persistentVolumeClaim", "claimName")),
);

function prefixes(words: readonly string[]): readonly string[] {
  return words.map((_, last) => words.slice(0, last + 1).join("-"));
}

/** The instance whose one Pod this is, going by its labels. */
export function instanceOfPod(pod: JsonObject): string | undefined {
  const instance = labelOf(pod, LABELS.instance);
  return instance !== undefined && podName(instance) === nameOf(pod) ? instance : undefined;
}
