import { randomBytes } from "node:crypto";
import type { Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { Failure } from "../../api/failure.ts";
import type { JsonObject } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { quote } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { DEFINITIONS } from "../parse/schema.ts";
import { childPath, isAtOrUnder, parentPath } from "../read/tree.ts";
import { toYaml } from "../read/yaml.ts";
import { type Draft, describeError, failure, INVALID_ALREADY } from "./draft.ts";
import { addResource, isRendered, pathFolder } from "./written.ts";

export interface OperationOrder {
  /** As `HorizontalScaling` or `horizontal-scaling`. */
  readonly type: string;
  /** `name` or `namespace/name`. */
  readonly workload: string;
  /** The rest of its `spec`. */
  readonly fields: JsonObject;
}

const REFUSAL = "Nothing was written, because the Operation would be invalid:";

/** Adds an Operation's file to the draft, beside its Workload's, and returns the file's path. */
export async function addOperation(draft: Draft, order: OperationOrder, now: Date): Promise<string> {
  const type = typeNamed(order.type);
  const before = await draft.load(INVALID_ALREADY);
  const workload = workloadNamed(before.workloads, order.workload);
  const { origin } = workload;

  // The time makes names sort in the order of writing, which is the order in which one commit's Operations run.
  const stamp = now
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");
  const name = [workload.name, stamp, kebab(type), randomBytes(2).toString("hex")].join("-");
  const top = await pathFolder(draft);
  const folder = isAtOrUnder(origin.file, top) && !workload.release ? parentPath(origin.file) : top;
  const file = childPath(folder, `operations/${name}.yaml`);
  // A Workload that leaves its namespace to --namespace needs an Operation that does the same.
  const inherits = !isRendered(origin) && !workload.release && !origin.fields?.["/metadata/namespace"];
  const metadata = { name, namespace: inherits ? undefined : workload.namespace };
  const spec = { workload: workload.name, type, ...order.fields };
  draft.create(file, toYaml({ apiVersion: "pawl.dev/v1", kind: "Operation", metadata, spec }));
  if (isRendered(origin)) await addResource(draft, origin.file, file);

  const describe = (error: Diagnostic) => (error.file === file ? error.message : describeError(error));
  const { operations } = await draft.load(REFUSAL, describe);
  const written = operations.find((operation) => operation.name.includes(name));
  if (!written)
    throw new Failure(`Nothing was written, because pawl would not read ${file}. Check --path and .pawlignore.`);
  if (written.workload !== workload.name) {
    throw failure(REFUSAL, [`The kustomization would take it to mean ${written.workload}. Write the file yourself.`]);
  }
  if (written.problems.length > 0) throw failure(REFUSAL, written.problems.map(describe));
  const known = before.operations.filter((other) => other.namespace === written.namespace).map((other) => other.name);
  const unknown = written.after.find((other) => !known.includes(other));
  if (unknown) throw failure(REFUSAL, [`No Operation ${quote(unknown)} is declared.${suggestion(unknown, known)}`]);
  return file;
}

function kebab(type: string): string {
  return type.replace(/(?<=[a-z])(?=[A-Z])/g, "-").toLowerCase();
}

function typeNamed(word: string): string {
  const types = DEFINITIONS.OperationSpec?.properties?.type?.enum ?? [];
  const type = types.find((known) => known.toLowerCase() === word.toLowerCase().replaceAll("-", ""));
  if (type) return type;
  throw new Failure(`There is no Operation of type ${quote(word)}.${suggestion(word, types)}`);
}

function workloadNamed(workloads: readonly Workload[], word: string): Workload {
  const matches = workloads.filter((workload) => workload.name === word || keyOf(workload) === word);
  const [only, other] = matches;
  // Where there are several, --namespace is no guide: it has a default, and the wrong guess may be a Stop.
  if (only && !other) return only;
  if (only) throw new Failure(`Several Workloads are named ${word}.${suggestion("", matches.map(keyOf))}`);
  const names = workloads.map((workload) => (word.includes("/") ? keyOf(workload) : workload.name));
  throw new Failure(`No Workload ${quote(word)} is declared.${suggestion(word, names) || " Check --path."}`);
}
