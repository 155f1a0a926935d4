import type { Change } from "../../api/action.ts";
import { withFieldsOf } from "../../api/bodies/object-body.ts";
import { generatedPointers, lacksValues } from "../../api/bodies/stand-ins.ts";
import type { Outcome } from "../../api/cluster.ts";
import type { Desired } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import { objectKey } from "../../api/objects.ts";

/** The change with a chart's random values in place of their stand-ins, or why not. Undefined if it needs none. */
export function withGeneratedValues(change: Change, { objects }: Desired): Promise<Change | Outcome> | undefined {
  if (change.type !== "ApplyObject" || !lacksValues(change.body, "generated")) return undefined;
  // The cluster may have settled that the kind has no namespace.
  const wanted = objectKey(change.object);
  const declared = objects.find(
    (one) => objectKey({ ...one, namespace: change.object.namespace && one.namespace }) === wanted,
  );
  return declared?.generate?.().then(
    (real) => ({ ...change, body: withFieldsOf(real, change.body, generatedPointers(change.body)) }),
    (error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      return { status: "failed", output: error.message };
    },
  );
}
