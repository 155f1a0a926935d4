import { podNeeds } from "../../api/bodies/pod-needs.ts";
import { findConfig, renameConfigs } from "../../api/bodies/references.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import type { Workload } from "../../api/desired.ts";
import { objectAt, own } from "../../api/json.ts";
import { Latest } from "../../api/memo.ts";
import { claimName, keyOf, type Named } from "../../api/names.ts";
import type { Observed } from "../../api/observed.ts";
import type { Blueprint } from "../../api/record.ts";
import { gatedKey, specOf } from "../../api/stateful-set.ts";
import type { Belongings } from "../objects/context.ts";
import { classesOf } from "./needs.ts";
import { type Catalog, coreKey } from "./revision.ts";

type Template = Pick<Blueprint, "template" | "volumes">;

const known = new Latest<Belongings>();

/**
 * What belongs to a Workload, in either form: its StatefulSet, its claims, its governing Service, and whatever its
 * live Pods or its next ones are made of. The guard, pruning, suspension and the waves all go by this.
 */
export function belongingsOf(
  id: Named,
  declared: Workload | undefined,
  observed: Observed,
  catalog: Catalog,
): Belongings {
  const [seen, inventory] = [own(observed.workloads, keyOf(id)), observed.objects.inventory?.objects];
  const [record, live] = [seen?.record, typeof seen?.statefulSet === "object" ? seen.statefulSet : undefined];
  const runs = live !== undefined || Object.keys(seen?.sets ?? {}).length > 0;
  const inputs = [
    catalog,
    inventory,
    runs,
    live?.template,
    live?.service,
    record?.revisions,
    Object.keys(seen?.pods ?? {}).length,
  ];
  return known.get(declared ?? record ?? id, inputs, () => {
    const set = gatedKey({ ...id, statefulSet: record ? record.statefulSet?.name : declared?.statefulSet });
    const manifest = catalog.get(set ?? "");
    const specs = [live ?? [], manifest ? specOf(manifest.body) : []].flat();
    const revisions = runs ? Object.entries(record?.revisions ?? {}) : [];
    const targets = revisions.filter(([revision]) => record?.targets.some((target) => target.revision === revision));
    const templates: readonly Template[] = [
      ...specs,
      ...(declared?.pools ?? targets.map(([, blueprint]) => blueprint)),
      ...revisions.map(([, blueprint]) => (set ? blueprint : withoutCopies(blueprint))),
    ];
    const needs = templates.flatMap(({ template }) => podNeeds(id.namespace, objectAt(template, "spec")));
    const volumes = new Set(templates.flatMap(({ volumes }) => volumes.map(volumeName)));
    // The claims that pawl or Kubernetes has made are no plain objects.
    const claims = (record?.instances ?? [])
      .filter((instance) => instance.state === "active" || instance.state === "leaving")
      .flatMap(({ name }) =>
        [...volumes].map((volume) => coreKey("PersistentVolumeClaim", id.namespace, claimName(volume, name))),
      )
      .filter((key) => catalog.has(key) || own(inventory, key));
    return {
      set,
      needed: [
        ...new Set([
          ...(set ? [set] : []),
          ...specs.flatMap(({ service }) => (service ? coreKey("Service", id.namespace, service) : [])),
          ...needs.flatMap(({ key, optional }) => (optional ? [] : key)),
          ...claims,
          ...templates.flatMap(classesOf),
        ]),
      ],
      optional: [...new Set(needs.flatMap(({ key, optional }) => (optional ? key : [])))],
    };
  });
}

/** A Pod that reads a copy does not need the original. */
function withoutCopies({ template, volumes, configs }: Blueprint): Template {
  return { volumes, template: renameConfigs(template, (one) => (findConfig(configs, one) ? "" : one.name)) };
}
