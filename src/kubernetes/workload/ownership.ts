import type { JsonObject, StringMap } from "../../api/json.ts";
import { LABELS, type WorkloadId } from "../../api/names.ts";
import { labelOf, nameOf } from "../wire/resource.ts";

/** The Workload that an object is made for, and the `--name` that makes it. */
export interface Owner {
  readonly source: string;
  readonly workload: WorkloadId;
}

export function ownerLabels({ source, workload }: Owner, instance?: string): StringMap {
  const labels = { [LABELS.source]: source, [LABELS.workload]: workload.name };
  return instance === undefined ? labels : { ...labels, [LABELS.instance]: instance };
}

export function isLabelledFor(object: JsonObject, { source, workload }: Owner): boolean {
  return labelOf(object, LABELS.source) === source && labelOf(object, LABELS.workload) === workload.name;
}

/** Whether some Workload, of any `--name`, has it. */
export function isLabelled(object: JsonObject): boolean {
  return labelOf(object, LABELS.source) !== undefined && labelOf(object, LABELS.workload) !== undefined;
}

export function notOurs(object: JsonObject, { workload }: Owner): string {
  return `${object.kind} ${workload.namespace}/${nameOf(object)} exists and does not belong to Workload ${workload.name}`;
}
