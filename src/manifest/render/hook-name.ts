import { at, digest, isObject, type Json, objectAt, stringAt } from "../../api/json.ts";

export function isHook(value: Json | undefined): boolean {
  return ["helm.sh/hook", "argocd.argoproj.io/hook"].some((key) => at(value, "metadata", "annotations", key));
}

/** A hook that leaves its name to the server gets one from its content, so that pawl can find it again. */
export function withHookName(value: Json): Json {
  const prefix = stringAt(value, "metadata", "generateName");
  if (!isObject(value) || !prefix || at(value, "metadata", "name") || !isHook(value)) return value;
  return { ...value, metadata: { ...objectAt(value, "metadata"), name: prefix.slice(0, 57) + digest(value, 5) } };
}
