import type { Step, WorkloadChange } from "../../api/action.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { digest, extend } from "../../api/json.ts";
import type { AttemptResult } from "../../api/observed.ts";
import type { Drift } from "../../api/plan.ts";
import { writeKey } from "../facts/attempt.ts";
import type { DiagnosticCode } from "../facts/codes.ts";
import type { Facts, Known } from "../facts/facts.ts";
import type { Draft, Mutable } from "../record/draft.ts";
import type { Output } from "./output.ts";

/** The facts, with the two things that a stage may change: the next record, and the output. */
export type Work<T extends Known = Facts> = Mutable<Omit<T, "record">> & {
  readonly record: Draft;
  readonly out: Output;
};

/** `pointer` is the field of the Workload's manifest that it is about. */
export function diagnose(
  { out, declared }: Work<Known>,
  severity: Diagnostic["severity"],
  code: DiagnosticCode,
  message: string,
  pointer = "",
): void {
  out.diagnose(severity, code, message, declared && placeOf(declared.origin, pointer));
}

export function noteDrift(
  work: Work<Known>,
  kind: string,
  name: string,
  change: Drift["change"],
  fields: Drift["fields"] = [],
): void {
  work.out.drift.push({ kind, namespace: work.id.namespace, name, change, fields });
}

type WithoutWorkload<T> = T extends unknown ? Omit<T, "workload"> : never;

interface WriteOptions {
  readonly step?: Step;
  /** For a change that is too large to digest on every plan. */
  readonly token?: string;
  /** The caller has another way if the server refuses. */
  readonly optional?: boolean;
}

/**
 * Asks for a write, says why if it has been failing, and returns that failure. `what` follows "cannot", as in
 * `evict db-2`, and tells the attempts at one thing from all others.
 */
export function write(
  work: Work<Known>,
  what: string,
  change: WithoutWorkload<WorkloadChange>,
  { step, token = digest(change), optional }: WriteOptions = {},
): AttemptResult | undefined {
  const { id, out } = work;
  const failure = out.offer({ key: writeKey(id, what), token, change: extend(change, { workload: id }), step });
  if (!failure || (failure.refused && optional)) return failure;
  const [message, instance] = [
    `cannot ${what}: ${failure.output}`,
    "instance" in change ? change.instance : step?.instance,
  ];
  out.wait(failure.refused ? "blocked" : "progress", failure.refused ? "Refused" : "WriteFailing", message, instance);
  if (failure.refused) diagnose(work, "error", "Refused", message);
  return failure;
}
