import { at, isList, isObject, type Json, type JsonObject, objectsAt, stringAt } from "./json.ts";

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

/** What stands at a dotted path, through every item of each list on the way. */
export function valuesAt(value: Json | undefined, path: string): readonly Json[] {
  const steps = path === "" ? [] : path.split(".");
  return steps.reduce<readonly Json[]>(
    (found, step) => found.flatMap((each) => at(each, step) ?? []),
    value === undefined ? [] : [value],
  );
}

export function podNeeds(namespace: string, spec: JsonObject): readonly PodNeed[] {
  return SITES.flatMap(([kind, path, field]) =>
    valuesAt(spec, path).flatMap((reference) => {
      const name = stringAt(reference, field);
      const through = path.replace(/^(initC|c)ontainers\./, "").split(".")[0] || field;
      return name
        ? [{ key: `/${kind}/${namespace}/${name}`, through, optional: at(reference, "optional") === true }]
        : [];
    }),
  );
}

/** Every PodSpec in a value, wherever its kind keeps them. */
export function podSpecsIn(value: Json | undefined): readonly JsonObject[] {
  if (isList(value)) return value.flatMap(podSpecsIn);
  if (!isObject(value)) return [];
  return objectsAt(value, "containers").length > 0 ? [value] : Object.values(value).flatMap(podSpecsIn);
}
