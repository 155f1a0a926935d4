import { at, isList, isObject, type Json, type JsonObject, objectsAt, stringAt } from "../json.ts";

/** Each place in a PodSpec that names an object: its kind, the path to the reference, and the field with the name. */
const SITES: readonly (readonly [kind: string, path: string, field: string])[] = [
  ["ServiceAccount", "", "serviceAccountName"],
  ["ServiceAccount", "", "serviceAccount"],
  ["Secret", "imagePullSecrets", "name"],
  ["PersistentVolumeClaim", "volumes.persistentVolumeClaim", "claimName"],
  ["ConfigMap", "volumes.configMap", "name"],
  ["ConfigMap", "volumes.projected.sources.configMap", "name"],
  ["Secret", "volumes.projected.sources.secret", "name"],
  ["Secret", "volumes.secret", "secretName"],
  ["Secret", "volumes.azureFile", "secretName"],
  ["Secret", "volumes.csi.nodePublishSecretRef", "name"],
  ["Secret", "volumes.iscsi.secretRef", "name"],
  ...["containers", "initContainers"].flatMap((list) => [
    ["ConfigMap", `${list}.envFrom.configMapRef`, "name"] as const,
    ["ConfigMap", `${list}.env.valueFrom.configMapKeyRef`, "name"] as const,
    ["Secret", `${list}.envFrom.secretRef`, "name"] as const,
    ["Secret", `${list}.env.valueFrom.secretKeyRef`, "name"] as const,
  ]),
];

const NEEDED_KINDS = new Set(SITES.map(([kind]) => `/${kind}`));

/** Whether Pods can need an object of this `groupKind`. */
export function podsCanNeed(kind: string): boolean {
  return NEEDED_KINDS.has(kind);
}

export interface PodNeed {
  /** An `objectKey`. */
  readonly key: string;
  /** The field that names it, such as `envFrom`. */
  readonly through: string;
  /** The Pod starts without it. */
  readonly optional: boolean;
}

/** What stands at a path, through every item of each list on the way. */
export function valuesAt(value: Json | undefined, steps: readonly string[], depth = 0): readonly Json[] {
  const step = steps[depth];
  if (value === undefined || value === null) return [];
  if (isList(value)) return value.flatMap((item) => valuesAt(item, steps, depth));
  return step === undefined ? [value] : valuesAt(at(value, step), steps, depth + 1);
}

const PARSED_SITES = SITES.map(([kind, path, field]) => {
  const steps = path.split(".").filter(Boolean);
  return { kind, steps, field, through: steps.find((step) => !/containers$/i.test(step)) ?? field };
});

export function podNeeds(namespace: string, spec: JsonObject): readonly PodNeed[] {
  const needs: PodNeed[] = [];
  for (const { kind, steps, field, through } of PARSED_SITES) {
    for (const reference of valuesAt(spec, steps)) {
      const [name, optional] = [stringAt(reference, field), at(reference, "optional") === true];
      if (name) needs.push({ key: `/${kind}/${namespace}/${name}`, through, optional });
    }
  }
  return needs;
}

/** Every PodSpec in a value, wherever its kind keeps them. */
export function podSpecsIn(value: Json | undefined): readonly JsonObject[] {
  if (isList(value)) return value.flatMap(podSpecsIn);
  if (!isObject(value)) return [];
  return objectsAt(value, "containers").length > 0 ? [value] : Object.values(value).flatMap(podSpecsIn);
}
