import { annotationOf } from "../../../api/bodies/object-body.ts";
import { selects } from "../../../api/bodies/selector.ts";
import { volumeName, volumeSize } from "../../../api/bodies/volumes.ts";
import { type JsonObject, objectAt, objectsAt, sameJson, setAt, stringMapAt } from "../../../api/json.ts";
import { ANNOTATIONS } from "../../../api/names.ts";
import { type StatefulSetSpec, specOf } from "../../../api/stateful-set.ts";
import { STORAGE } from "../../goal/overrides.ts";
import type { AroundPods } from "../../objects/context.ts";

// Kubernetes lets nobody change a StatefulSet's claim templates, selector, Service or management policy. So pawl first
// applies it with those as they are, and rolls out the rest of the change. Then it deletes the StatefulSet without its
// Pods, and creates it as declared.

export type Fixed = Pick<StatefulSetSpec, "volumes" | "selector" | "service" | "ordered">;

export function fixedIn({ volumes, selector, service, ordered }: Fixed): Fixed {
  return { volumes, selector, service, ordered };
}

/** A claim template without what may change with no annotation: its labels, its annotations and its size. */
function essence(volume: JsonObject): JsonObject {
  return setAt({ ...volume, metadata: { name: volumeName(volume) } }, STORAGE, null);
}

/** What stands between the `live` StatefulSet and one that is `wanted`, as far as no webhook could have a say. */
export function changeOfFixed(live: StatefulSetSpec, wanted: Fixed): AroundPods {
  // The controller would try to edit the volumes of each Pod, and stop at the first refusal.
  if (!sameJson(live.volumes.map(volumeName).sort(), wanted.volumes.map(volumeName).sort()))
    return { field: "spec.volumeClaimTemplates", obstacle: "they mount other claims" };
  if (!selects(wanted.selector, stringMapAt(live.template, "metadata", "labels")))
    return {
      field: "spec.selector",
      obstacle: "they lack labels of the new selector, which the Pod template has to get first",
    };
  if (live.ordered !== wanted.ordered) return { field: "spec.podManagementPolicy" };
  return live.service === wanted.service ? {} : { field: "spec.serviceName" };
}

/** What makes the `live` StatefulSet due to be created again as `body` says, if anything does and that is allowed. */
export function renewalFor(live: StatefulSetSpec, body: JsonObject): string | undefined {
  const wanted = specOf(body);
  if (sameJson(fixedIn(live), fixedIn(wanted)) || changeOfFixed(live, wanted).obstacle) return undefined;
  const essentials = (spec: Fixed): Fixed => ({ ...fixedIn(spec), volumes: spec.volumes.map(essence) });
  if (!sameJson(essentials(live), essentials(wanted)))
    return annotationOf(body, ANNOTATIONS.recreate) === "true" ? "a field changes that is immutable" : undefined;
  const index = wanted.volumes.findIndex((volume, at) => !sameJson(volume, live.volumes[at]));
  const [before = {}, after = {}] = [live.volumes[index], wanted.volumes[index]];
  return volumeSize(before) === volumeSize(after)
    ? `the labels or annotations of its claim template ${volumeName(after)} change`
    : `its claim template ${volumeName(after)} becomes ${volumeSize(after)}`;
}

/** `body` with the immutable fields that the `live` StatefulSet has. */
export function withFixedFields(body: JsonObject, live: Fixed): JsonObject {
  const wanted = specOf(body);
  const volumes = objectsAt(body, "spec", "volumeClaimTemplates");
  const spec = {
    ...objectAt(body, "spec"),
    ...(live.service !== wanted.service && { serviceName: live.service }),
    ...(live.ordered !== wanted.ordered && { podManagementPolicy: live.ordered ? "OrderedReady" : "Parallel" }),
    ...(!sameJson(live.selector, wanted.selector) && { selector: live.selector }),
    ...(volumes.length > 0 && {
      volumeClaimTemplates: live.volumes.map((volume, at) =>
        sameJson(volume, wanted.volumes[at]) ? (volumes[at] ?? volume) : volume,
      ),
    }),
  };
  // A label that leaves the selector has to stay on the template for as long as the old selector does.
  const labels = {
    ...stringMapAt(wanted.template, "metadata", "labels"),
    ...stringMapAt(live.selector, "matchLabels"),
  };
  const isSelected = selects(live.selector, stringMapAt(wanted.template, "metadata", "labels"));
  return isSelected ? { ...body, spec } : setAt({ ...body, spec }, ["spec", "template", "metadata", "labels"], labels);
}
