import { isList, isObject, type Json, type JsonObject, objectsAt, own, type StringMap, stringMapAt } from "../json.ts";

/** One of the `matchExpressions` of a label selector or a node selector. */
export function meets(actual: string | undefined, requirement: JsonObject): boolean {
  const values = isList(requirement.values) ? requirement.values : [];
  switch (requirement.operator) {
    case "In":
      return actual !== undefined && values.includes(actual);
    case "NotIn":
      return actual === undefined || !values.includes(actual);
    case "Exists":
      return actual !== undefined;
    case "DoesNotExist":
      return actual === undefined;
    case "Gt":
      return Number(actual) > Number(values[0]);
    case "Lt":
      return Number(actual) < Number(values[0]);
    default:
      return false;
  }
}

/** An absent selector picks nothing, and an empty one everything. */
export function selects(selector: Json | undefined, labels: StringMap): boolean {
  return (
    isObject(selector) &&
    Object.entries(stringMapAt(selector, "matchLabels")).every(([key, value]) => own(labels, key) === value) &&
    objectsAt(selector, "matchExpressions").every((one) => meets(own(labels, String(one.key)), one))
  );
}
