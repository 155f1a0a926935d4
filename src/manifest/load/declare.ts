import type { Operation } from "../../api/generated/operation.ts";
import type { Workload } from "../../api/generated/workload.ts";
import { isList, isObject, type Json } from "../../api/json.ts";
import { refTo } from "../../api/schema.ts";
import { toObject } from "../build/object.ts";
import { toOperation } from "../build/operation.ts";
import { toWorkload } from "../build/workload.ts";
import { checkAnnotations } from "../check/metadata.ts";
import { checkObject } from "../check/object.ts";
import { checkOperation } from "../check/operation.ts";
import { checkWorkload } from "../check/workload.ts";
import { pointerKeys, quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { type SchemaFault, schemaFaults } from "../parse/faults.ts";
import { groupOf } from "../parse/kinds.ts";
import { type Manifest, parseFile } from "../parse/manifest.ts";
import { type ReadOptions, reportFaults } from "../parse/options.ts";
import { operationValidator, workloadValidator } from "../parse/validators.ts";
import type { Declarations } from "./declarations.ts";

/** Parses, builds and checks what one file or one renderer's output declares. */
export async function declare(
  file: string,
  bytes: Uint8Array,
  options: ReadOptions,
  rendered = false,
): Promise<Declarations> {
  const { manifests, ...parsed } = parseFile(file, bytes, rendered);
  const found: Declarations = { workloads: [], operations: [], objects: [], ...parsed };
  for (const manifest of manifests) {
    if (groupOf(manifest.apiVersion) === "pawl.dev") {
      await declareOwn(manifest, options, found);
      continue;
    }
    await checkObject(manifest, options);
    const object = toObject(manifest, options.namespace);
    if (object) found.objects.push(object);
  }
  return found;
}

async function declareOwn(manifest: Manifest, options: ReadOptions, found: Declarations): Promise<void> {
  const { apiVersion, kind, body } = manifest;
  if (apiVersion !== "pawl.dev/v1") {
    const message = `This pawl reads pawl.dev/v1, not ${quote(apiVersion)}. Write that, or upgrade pawl.`;
    manifest.report("/apiVersion", "UnknownKind", message);
    found.partial = true;
    return;
  }
  if (kind !== "Workload" && kind !== "Operation") {
    manifest.report(
      "/kind",
      "UnknownKind",
      `pawl has no kind ${quote(kind)}.${suggestion(kind, ["Workload", "Operation"])}`,
    );
    found.partial = true;
    return;
  }
  const validate = await (kind === "Workload" ? workloadValidator() : operationValidator());
  const faults = schemaFaults(validate, refTo(kind), body);
  reportFaults(faults, options, manifest.report);
  checkAnnotations(manifest);
  if (faults.some(breaksType)) {
    found.partial = true;
    return;
  }

  const report = skipConsequences(faults, options, manifest.report);
  // The validator has passed all that the generated types promise, nulls apart.
  const written: unknown = withoutNulls(body);
  if (kind === "Operation") {
    checkOperation(written as Operation, report);
    found.operations.push(toOperation(written as Operation, manifest.origin(), options.namespace));
    return;
  }
  const source = { written: written as Workload, body };
  const workload = toWorkload(source, manifest.origin(), options.namespace);
  const newFields = faults.filter((fault) => fault.kubernetes).flatMap((fault) => pointerKeys(fault.pointer).slice(-1));
  checkWorkload(workload, source, newFields, report);
  found.workloads.push(workload);
}

/** Templates are read as plain JSON, so nothing in them can break a type. */
function breaksType({ code, pointer, kubernetes, needed }: SchemaFault): boolean {
  if (kubernetes) return false;
  return code === "WrongType" || code === "MissingField" || needed === true || pointer === "/spec/type";
}

/** Leaves out what merely follows from a fault that has been reported. */
function skipConsequences(faults: readonly SchemaFault[], options: ReadOptions, report: Report): Report {
  const isError = (fault: SchemaFault) =>
    !fault.kubernetes || options.unknownFields === "error" || !fault.code.startsWith("Unknown");
  const explained = faults.filter(isError).flatMap((fault) => [fault.pointer, fault.meant ?? fault.pointer]);
  const reported = new Set<string>();
  return (pointer, code, message, severity) => {
    const key = `${pointer} ${message}`;
    if (reported.has(key) || explained.some((cause) => `${pointer}/`.startsWith(`${cause}/`))) return;
    reported.add(key);
    report(pointer, code, message, severity);
  };
}

function withoutNulls(value: Json | undefined): Json {
  if (isList(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value ?? null;
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(members.map(([key, member]) => [key, withoutNulls(member)]));
}
