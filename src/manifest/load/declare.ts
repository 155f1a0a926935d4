import { hiddenValues } from "../../api/bodies/stand-ins.ts";
import type { Chart as WrittenChart } from "../../api/generated/chart.ts";
import type { Operation } from "../../api/generated/operation.ts";
import type { Profile } from "../../api/generated/profile.ts";
import type { Workload } from "../../api/generated/workload.ts";
import { isList, isObject, type Json, objectAt } from "../../api/json.ts";
import { ANNOTATIONS, keyOf } from "../../api/names.ts";
import { type DeclaredObject, groupOf } from "../../api/objects.ts";
import { pointerKeys } from "../../api/pointer.ts";
import { refTo } from "../../api/schema.ts";
import { type Chart, toChart } from "../build/chart.ts";
import { toObject } from "../build/object.ts";
import { toOperation } from "../build/operation.ts";
import { toProfile } from "../build/profile.ts";
import { toWorkload } from "../build/workload.ts";
import { checkChart } from "../check/chart.ts";
import { checkAnnotations } from "../check/metadata.ts";
import { checkObject } from "../check/object.ts";
import { checkOperation } from "../check/operation.ts";
import { checkProfile } from "../check/profile.ts";
import { checkRepeats } from "../check/repeats.ts";
import { checkWorkload } from "../check/workload.ts";
import { fieldName, hasErrors, quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { type SchemaFault, schemaFaults } from "../parse/faults.ts";
import { OWN_KINDS } from "../parse/kinds.ts";
import { type Manifest, type Parsed, parseDocuments, parseFile } from "../parse/manifest.ts";
import { type ReadOptions, reportFaults } from "../parse/options.ts";
import { chartValidator, operationValidator, profileValidator, workloadValidator } from "../parse/validators.ts";
import { hiddenIn } from "../render/hidden.ts";
import { patternIn, slotsOf } from "../render/pattern.ts";
import { type Output, patternsOf } from "../render/renderer.ts";
import { type Declarations, noDeclarations } from "./declarations.ts";

/** Parses, builds and checks what one file declares. */
export function declareFile(file: string, bytes: Uint8Array, options: ReadOptions): Promise<Declarations> {
  return declare(parseFile(file, bytes), {}, options);
}

/** The same for a renderer's output. That of a Chart inherits its namespace, its wave and its protection. */
export async function declareOutput(output: Output, options: ReadOptions, chart?: Chart): Promise<Declarations> {
  const parsed = parseDocuments(output, true);
  if (!chart) return declare(parsed, output, options);
  if (parsed.manifests.length === 0 && !parsed.partial) {
    const message = `Chart ${chart.name} renders no object with these values.`;
    parsed.diagnostics.push({ severity: "warning", code: "EmptyChart", message, ...chart.place });
  }
  const manifests = chart.keep ? parsed.manifests.map(kept) : parsed.manifests;
  const found = await declare({ ...parsed, manifests }, output, {
    ...options,
    namespace: chart.namespace,
  });
  for (const { place } of found.charts.splice(0)) {
    const message = "A chart cannot declare a Chart. Make that one a dependency.";
    found.diagnostics.push({ severity: "error", code: "HelmChart", message, ...place });
  }
  const inherited = { release: keyOf(chart), ...(chart.wave !== undefined && { wave: chart.wave }) };
  const workloads = [...found.workloads, ...found.profileUsers.map(({ workload }) => workload)];
  for (const each of [...found.objects, ...workloads]) Object.assign(each, inherited);
  for (const profile of found.profiles) Object.assign(profile, { namespace: profile.namespace ?? chart.namespace });
  return found;
}

function kept(manifest: Manifest): Manifest {
  const metadata = objectAt(manifest.body, "metadata");
  const annotations = { [ANNOTATIONS.prune]: "false", ...objectAt(metadata, "annotations") };
  return { ...manifest, body: { ...manifest.body, metadata: { ...metadata, annotations } } };
}

async function declare(parsed: Parsed, rendered: Partial<Output>, options: ReadOptions): Promise<Declarations> {
  const [{ manifests, ...outcome }, { blanks = [], releases = [] }] = [parsed, rendered];
  const found: Declarations = {
    ...noDeclarations(),
    ...outcome,
    ...(blanks.length > 0 && { blanks }),
    ...(releases.length > 0 && { releases }),
  };
  const marked = marksOfCharts(rendered);
  const hidden = blanks.length + (parsed.encrypted?.length ?? 0) > 0;
  for (const manifest of manifests) {
    if (groupOf(manifest.apiVersion) !== "pawl.dev") {
      await checkObject(manifest, options);
      const object = toObject(manifest, options.namespace, hidden);
      if (object) found.objects.push(releases.length > 0 ? marked(object) : object);
    } else if (hidden && !checkNothingHidden(manifest)) found.partial = true;
    else await declareOwn(manifest, options, found);
  }
  return found;
}

/** Adds to an object what only the render of its chart knows. */
function marksOfCharts({ blanks = [], releases = [] }: Partial<Output>): (object: DeclaredObject) => DeclaredObject {
  const patterns = patternsOf(blanks);
  const why = releases.find(({ held }) => held)?.held;
  return (object) => {
    const slots = hiddenValues(object.body)
      .flatMap((text) => patternIn(String(text), patterns)?.pattern ?? [])
      .flatMap(slotsOf)
      .filter(({ type }) => type !== "secret");
    // Outside a Secret, what is derived is a checksum or a time.
    const unique = slots.filter(({ type }) => type !== "salted" && (type !== "derived" || object.kind === "Secret"));
    return {
      ...object,
      ...(why !== undefined && { withheld: { code: "Unreadable", why } }),
      ...(releases.some(({ hasSecrets }) => hasSecrets) && { nearSecrets: true }),
      ...(slots.length > 0 && { generated: [...new Set(unique.map(({ id }) => id))] }),
    };
  };
}

/** pawl's own kinds are stored in the record and the status branch. A checksum's stand-in serves as well as itself. */
function checkNothingHidden({ kind, body, report }: Manifest): boolean {
  const hidden = hiddenIn(body, "").filter(
    ([pointer]) => !/\/annotations\/[^/]*(checksum|hash|rollme)[^/]*$/i.test(pointer),
  );
  const place = kind === "Chart" ? "an encrypted file under valuesFiles" : "a Secret";
  for (const [pointer] of hidden) {
    report(
      pointer,
      "HiddenValue",
      `${fieldName(pointer)} is encrypted or random, which no ${kind} may hold. Put it in ${place}.`,
    );
  }
  return hidden.length === 0;
}

const VALIDATORS = {
  Workload: workloadValidator,
  Operation: operationValidator,
  Chart: chartValidator,
  Profile: profileValidator,
};

async function declareOwn(manifest: Manifest, options: ReadOptions, found: Declarations): Promise<void> {
  const { apiVersion, kind, body } = manifest;
  if (apiVersion !== "pawl.dev/v1") {
    const message = `This pawl reads pawl.dev/v1, not ${quote(apiVersion)}. Write that, or upgrade pawl.`;
    manifest.report("/apiVersion", "UnknownKind", message);
    found.partial = true;
    return;
  }
  if (kind !== "Workload" && kind !== "Operation" && kind !== "Chart" && kind !== "Profile") {
    manifest.report("/kind", "UnknownKind", `pawl has no kind ${quote(kind)}.${suggestion(kind, OWN_KINDS)}`);
    found.partial = true;
    return;
  }
  const validate = await VALIDATORS[kind]();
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
  if (kind === "Chart") {
    const sound = checkChart(written as WrittenChart, report) && faults.length === 0;
    if (sound) found.charts.push(toChart(written as WrittenChart, body, manifest.origin(), options.namespace));
    else found.partial = true;
    return;
  }
  if (kind === "Profile") {
    const [profile, before] = [toProfile(written as Profile, manifest.origin()), found.diagnostics.length];
    if (faults.length === 0) checkProfile(profile, report);
    if (faults.length === 0 && !hasErrors(found.diagnostics.slice(before))) found.profiles.push(profile);
    else found.partial = true;
    return;
  }
  checkRepeats({ ...manifest, report }, refTo(kind), ["containers", "initContainers", "volumes"]);
  const source = { written: written as Workload, body, counts: manifest.counts };
  const workload = toWorkload(source, manifest.origin(), options.namespace);
  const newFields = faults.filter((fault) => fault.kubernetes).flatMap((fault) => pointerKeys(fault.pointer).slice(-1));
  checkWorkload(workload, source, newFields, report);
  const { profile, roles, roleScope, hooks, rollout } = source.written.spec;
  // Its faults have been reported, and merging would only add their consequences.
  if (profile === undefined || faults.some((fault) => !fault.kubernetes)) found.workloads.push(workload);
  else {
    const use = typeof profile === "string" ? { name: profile } : profile;
    found.profileUsers.push({ workload, use, own: { roles, roleScope, hooks, rollout }, newFields });
  }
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
