import { isList, isObject, type Json, type JsonObject, objectsAt, stringAt } from "../json.ts";

export type ConfigKind = "ConfigMap" | "Secret";

export interface ConfigReference {
  readonly kind: ConfigKind;
  readonly name: string;
}

export function findConfig<T extends ConfigReference>(
  configs: readonly T[] | undefined,
  { kind, name }: ConfigReference,
): T | undefined {
  return configs?.find((one) => one.kind === kind && one.name === name);
}

/** Paths in a PodSpec that hold the name of configuration; `*` is every item. Pull secrets are the kubelet's, not config. */
const SITES: readonly (readonly [ConfigKind, string])[] = [
  ["ConfigMap", "volumes.*.configMap.name"],
  ["ConfigMap", "volumes.*.projected.sources.*.configMap.name"],
  ["Secret", "volumes.*.secret.secretName"],
  ["Secret", "volumes.*.projected.sources.*.secret.name"],
  ...["containers", "initContainers"].flatMap((list): (readonly [ConfigKind, string])[] => [
    ["ConfigMap", `${list}.*.envFrom.*.configMapRef.name`],
    ["ConfigMap", `${list}.*.env.*.valueFrom.configMapKeyRef.name`],
    ["Secret", `${list}.*.envFrom.*.secretRef.name`],
    ["Secret", `${list}.*.env.*.valueFrom.secretKeyRef.name`],
  ]),
];

function rewrite(value: Json, path: readonly string[], rename: (name: string) => string): Json {
  const [step, ...rest] = path;
  if (step === undefined) return typeof value === "string" ? rename(value) : value;
  if (step === "*") return isList(value) ? value.map((item) => rewrite(item, rest, rename)) : value;
  const child = isObject(value) ? value[step] : undefined;
  return isObject(value) && child !== undefined ? { ...value, [step]: rewrite(child, rest, rename) } : value;
}

/** The Pod template with each ConfigMap and Secret that it reads renamed. */
export function renameConfigs(template: JsonObject, rename: (reference: ConfigReference) => string): JsonObject {
  let result: Json = template;
  for (const [kind, path] of SITES) {
    result = rewrite(result, ["spec", ...path.split(".")], (name) => rename({ kind, name }));
  }
  return isObject(result) ? result : template;
}

/** Each ConfigMap and Secret that a Pod template reads, once. */
export function configReferences(template: JsonObject): readonly ConfigReference[] {
  const found = new Map<string, ConfigReference>();
  renameConfigs(template, (reference) => {
    found.set(`${reference.kind}/${reference.name}`, reference);
    return reference.name;
  });
  return [...found.keys()].sort().flatMap((key) => found.get(key) ?? []);
}

/** The references that a running Pod never reads again: environment variables, and volumes mounted by `subPath`. */
export function frozenReferences(template: JsonObject): readonly ConfigReference[] {
  const containers = [...objectsAt(template, "spec", "containers"), ...objectsAt(template, "spec", "initContainers")];
  const bySubPath = containers
    .flatMap((container) => objectsAt(container, "volumeMounts"))
    .filter((mount) => stringAt(mount, "subPath") || stringAt(mount, "subPathExpr"))
    .map((mount) => mount.name);
  const volumes = objectsAt(template, "spec", "volumes").filter((volume) => bySubPath.includes(volume.name));
  return configReferences({ spec: { containers, volumes } });
}
