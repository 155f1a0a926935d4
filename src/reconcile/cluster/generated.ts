import type { Change } from "../../api/action.ts";
import { withFieldsOf, withStringDataEncoded } from "../../api/bodies/object-body.ts";
import { SPANS } from "../../api/bodies/spans.ts";
import { lacksValues, withValuesOf } from "../../api/bodies/stand-ins.ts";
import type { Outcome } from "../../api/cluster.ts";
import type { Desired } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import type { JsonObject } from "../../api/json.ts";
import { type DeclaredObject, type ObjectName, objectKey } from "../../api/objects.ts";
import { pointerTo } from "../../api/pointer.ts";

/** The change with a chart's real values in place of their stand-ins, or why not. Undefined if it needs none. */
export function withGeneratedValues(change: Change, { objects }: Desired): Promise<Change | Outcome> | undefined {
  if (change.type === "CreateCopy") {
    const { kind, name } = change.config;
    const original = { apiVersion: "v1", kind, namespace: change.workload.namespace, name };
    return generated(objects, original, (real) => ({
      ...change,
      content: withFieldsOf(
        withStringDataEncoded(real),
        change.content,
        ["/data", "/binaryData"].filter((field) => field.slice(1) in real),
      ),
    }));
  }
  if (change.type !== "ApplyObject" || !lacksValues(change.body)) return undefined;
  const spans = [pointerTo("/metadata/annotations", SPANS)];
  return generated(objects, change.object, (real) => ({
    ...change,
    body: withFieldsOf(real, withValuesOf(real, change.body), spans, "add"),
  }));
}

function generated(objects: readonly DeclaredObject[], name: ObjectName, use: (real: JsonObject) => Change) {
  // The cluster may have settled that the kind has no namespace.
  const declared = objects.find(
    (one) => objectKey({ ...one, namespace: name.namespace && one.namespace }) === objectKey(name),
  );
  return declared?.generate?.().then(use, (error: unknown): Outcome => {
    if (!(error instanceof Failure)) throw error;
    return { status: "failed", output: error.message };
  });
}
