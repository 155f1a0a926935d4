import { meets } from "../../api/bodies/selector.ts";
import type { Workload } from "../../api/desired.ts";
import { isList, type JsonObject, objectsAt, own, type StringMap, stringMapAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import { mayBeInstance } from "./pools.ts";
import { poolsInUse } from "./templates.ts";

/** Whether a label selector may pick one of the Workload's Pods. A label that only the run decides may be anything. */
export function maySelect(selector: JsonObject, workload: Workload): boolean {
  const terms = [
    ...Object.entries(stringMapAt(selector, "matchLabels")).map(([key, value]) => ({
      key,
      operator: "In",
      values: [value],
    })),
    ...objectsAt(selector, "matchExpressions"),
  ];
  return poolsInUse(workload).some((pool) => {
    const labels = {
      ...stringMapAt(pool.template, "metadata", "labels"),
      [LABELS.workload]: workload.name,
      [LABELS.pool]: pool.name,
    };
    return terms.every((term) => mayMatch(term, labels, workload));
  });
}

function mayMatch({ key, operator, values }: JsonObject, labels: StringMap, workload: Workload): boolean {
  const listed = isList(values) ? values.map(String) : [];
  if (key === LABELS.instance && operator === "In") return listed.some((name) => mayBeInstance(workload, name));
  if (key === LABELS.role && operator === "In") return listed.some((role) => workload.roles.includes(role));
  const value = own(labels, String(key));
  if (value === undefined && String(key).startsWith("pawl.dev/")) return operator !== "DoesNotExist";
  return meets(value, { operator: String(operator), values: listed });
}
