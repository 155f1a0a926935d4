import { compareQuantities } from "../../api/bodies/quantity.ts";
import type { Pool, Workload } from "../../api/desired.ts";
import { at, isList, isObject, type Json, type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { UNNAMED_POOL } from "../../api/names.ts";
import { pointerKeys, pointerTo } from "../../api/pointer.ts";
import type { Schema } from "../../api/schema.ts";
import { claimTemplateName } from "../build/merge.ts";
import { fieldName, forEachRepeat, quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { CLAIM, childSchema, POD_TEMPLATE, resolve } from "../parse/schema.ts";
import { checkLabels } from "./metadata.ts";

export const INSTANCE_VARIABLES = [
  "PAWL_WORKLOAD",
  "PAWL_NAMESPACE",
  "PAWL_INSTANCE",
  "PAWL_ORDINAL",
  "PAWL_POOL",
  "PAWL_PEERS",
  "PAWL_BOOTSTRAP",
  "PAWL_REPLACES",
];

const DNS_LABEL = /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/;

/** Beside named pools, an empty unnamed pool is only what they inherit from, and need not be complete. */
export function poolsInUse({ pools, statefulSet }: Workload): readonly Pool[] {
  return pools.filter(
    (pool) => pool.name !== UNNAMED_POOL || pool.replicas > 0 || (pools.length === 1 && !statefulSet),
  );
}

export function containersOf(pool: Pool): readonly JsonObject[] {
  return [...objectsAt(pool.template, "spec", "containers"), ...objectsAt(pool.template, "spec", "initContainers")];
}

export function namesOf(items: readonly JsonObject[]): string[] {
  return items.map((item) => stringAt(item, "name") ?? "");
}

export function describePool(pool: Pool): string {
  return pool.name === UNNAMED_POOL ? "the template" : `pool ${pool.name}`;
}

/** Checks each pool's merged template and claims, and reports at the line that the faulty part came from. */
export function checkTemplates(workload: Workload, body: JsonObject, report: Report): void {
  for (const field of ["template", "volumeClaimTemplates"]) {
    refuseDirectives(at(body, "spec", field), `/spec/${field}`, report);
  }
  for (const pool of poolsInUse(workload)) {
    const merged = { template: pool.template, volumeClaimTemplates: pool.volumes };
    const atSource: Report = (pointer, ...rest) => report(sourceOf(body, pool, merged, pointer), ...rest);
    checkRequired(pool.template, POD_TEMPLATE, "/template", atSource);
    checkPod(pool, atSource);
    checkContainers(pool, atSource);
    checkClaims(pool, atSource);
  }
}

function refuseDirectives(value: Json | undefined, pointer: string, report: Report): void {
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (key === "$patch") report(pointerTo(pointer, key), "UnknownField", "$patch has a meaning only in a pool.");
    refuseDirectives(member, pointerTo(pointer, key), report);
  }
}

/** The pointer into the manifest for one into a pool's merged fields: the pool's own text, if it goes as deep. */
function sourceOf(body: JsonObject, pool: Pool, merged: JsonObject, pointer: string): string {
  const keys = pointerKeys(pointer);
  const trace = (base: string, start: Json | undefined) => {
    let [source, result, found] = [start, merged as Json | undefined, base];
    for (const [depth, key] of keys.entries()) {
      const child = isList(result) ? result[Number(key)] : at(result, key);
      const step = isList(source) && isList(result) ? indexIn(source, result, Number(key)) : key;
      source = isList(source) ? source[Number(step)] : at(source, key);
      if (source === undefined) return { depth, pointer: step === key ? pointerTo(found, key) : found };
      [result, found] = [child, pointerTo(found, step)];
    }
    return { depth: keys.length, pointer: found };
  };
  const inherited = trace("/spec", body.spec);
  if (pool.name === UNNAMED_POOL) return inherited.pointer;
  const own = trace(pool.pointer, objectsAt(body, "spec", "pools")[Number(pointerKeys(pool.pointer).at(-1))]);
  return own.depth >= inherited.depth ? own.pointer : inherited.pointer;
}

function indexIn(source: readonly Json[], merged: readonly Json[], index: number): number {
  const identity = (item: Json | undefined) =>
    at(item, "mountPath") ?? at(item, "containerPort") ?? at(item, "name") ?? at(item, "metadata", "name");
  const same = (item: Json) => identity(item) === identity(merged[index]);
  const earlier = merged.slice(0, index).filter(same).length;
  return source.flatMap((item, position) => (same(item) ? position : []))[earlier] ?? -1;
}

function checkRequired(value: Json | undefined, schema: Schema | undefined, pointer: string, report: Report): void {
  if (typeof value !== "object" || value === null || !schema) return;
  for (const key of isObject(value) ? (resolve(schema)?.required ?? []) : []) {
    if (at(value, key) === undefined)
      report(pointerTo(pointer, key), "MissingField", `${fieldName(pointer)} needs "${key}".`);
  }
  for (const [key, member] of Object.entries(value)) {
    checkRequired(member, childSchema(schema, key), pointerTo(pointer, key), report);
  }
}

function checkPod(pool: Pool, report: Report): void {
  const { template } = pool;
  const spec = objectAt(template, "spec");
  if (template.spec === undefined || (isList(spec.containers) && spec.containers.length === 0)) {
    report("/template/spec/containers", "MissingField", `There is no container in ${describePool(pool)}.`);
  }
  checkMetadata(template, "/template", report);
  if ((spec.restartPolicy ?? "Always") !== "Always") {
    report("/template/spec/restartPolicy", "InvalidValue", "An instance's restartPolicy must be Always.");
  }
  for (const field of ["activeDeadlineSeconds", "ephemeralContainers"]) {
    if (spec[field] !== undefined)
      report(`/template/spec/${field}`, "InvalidValue", `An instance cannot have ${field}.`);
  }
  for (const field of ["hostname", "subdomain"].filter((field) => spec[field] !== undefined)) {
    const message = `${field} has no effect: an instance's Pod is named after it, and has its own Service. For a StatefulSet's DNS names, use spec.statefulSet.`;
    report(`/template/spec/${field}`, "Overwritten", message, "warning");
  }
  const volumes = namesOf(objectsAt(spec, "volumes"));
  forEachRepeat(volumes, (name, index) =>
    report(`/template/spec/volumes/${index}/name`, "DuplicateName", `Two volumes are named ${quote(name)}.`),
  );
  volumes.forEach((name, index) => {
    if (!pool.volumes.some((claim) => claimTemplateName(claim) === name)) return;
    const message = `Volume ${quote(name)} has the name of a claim template. Remove one of the two.`;
    report(`/template/spec/volumes/${index}/name`, "DuplicateName", message);
  });
}

function checkMetadata(owner: JsonObject, pointer: string, report: Report): void {
  checkLabels(at(owner, "metadata", "labels"), `${pointer}/metadata/labels`, report);
  for (const field of ["labels", "annotations"]) {
    for (const key of Object.keys(objectAt(owner, "metadata", field))) {
      if (!key.startsWith("pawl.dev/")) continue;
      const message = `${quote(key)} is reserved: pawl sets the ${field} under pawl.dev/ itself. Remove it.`;
      report(pointerTo(`${pointer}/metadata/${field}`, key), "ReservedName", message);
    }
  }
}

function checkContainers(pool: Pool, report: Report): void {
  const volumes = [...namesOf(objectsAt(pool.template, "spec", "volumes")), ...pool.volumes.map(claimTemplateName)];
  const seen = new Set<string>();
  for (const list of ["containers", "initContainers"]) {
    objectsAt(pool.template, "spec", list).forEach((container, index) => {
      const pointer = `/template/spec/${list}/${index}`;
      const name = stringAt(container, "name");
      if (name === undefined) return;
      if (seen.has(name)) report(`${pointer}/name`, "DuplicateName", `Two containers are named ${quote(name)}.`);
      if (!DNS_LABEL.test(name)) report(`${pointer}/name`, "InvalidValue", invalidName("A container"));
      if (container.image === undefined) {
        const hint = suggestion(name, seen);
        report(
          `${pointer}/image`,
          "MissingField",
          `Container ${quote(name)} needs an image.${hint.includes("?") ? hint : ""}`,
        );
      }
      seen.add(name);
      checkContainer(container, volumes, (below, ...rest) => report(pointer + below, ...rest));
    });
  }
}

function checkContainer(container: JsonObject, volumes: readonly string[], report: Report): void {
  for (const list of ["volumeMounts", "volumeDevices"]) {
    namesOf(objectsAt(container, list)).forEach((name, index) => {
      if (name === "" || volumes.includes(name)) return;
      const message = `No volume or claim template is named ${quote(name)}.${suggestion(name, volumes)}`;
      report(`/${list}/${index}/name`, "UnknownVolume", message);
    });
  }
  namesOf(objectsAt(container, "env")).forEach((name, index) => {
    if (INSTANCE_VARIABLES.includes(name))
      report(`/env/${index}/name`, "ReservedName", `pawl sets ${name} itself. Remove it.`);
  });
  for (const [resource, limit] of Object.entries(objectAt(container, "resources", "limits"))) {
    if (compareQuantities(at(container, "resources", "requests", resource), limit) <= 0) continue;
    report(
      pointerTo("/resources/requests", resource),
      "InvalidValue",
      `The request for ${quote(resource)} is above its limit.`,
    );
  }
}

function checkClaims(pool: Pool, report: Report): void {
  const pointerOf = (index: number) => `/volumeClaimTemplates/${index}`;
  forEachRepeat(pool.volumes.map(claimTemplateName), (name, index) =>
    report(`${pointerOf(index)}/metadata/name`, "DuplicateName", `Two claim templates are named ${quote(name)}.`),
  );
  pool.volumes.forEach((claim, index) => {
    const pointer = pointerOf(index);
    checkRequired(claim, CLAIM, pointer, report);
    checkMetadata(claim, pointer, report);
    if (!DNS_LABEL.test(claimTemplateName(claim))) {
      report(`${pointer}/metadata/name`, "InvalidValue", invalidName("A claim template"));
    }
    if (compareQuantities(at(claim, "spec", "resources", "requests", "storage"), 0) <= 0) {
      const message = "A claim template needs a size over 0 in spec.resources.requests.storage.";
      report(`${pointer}/spec/resources/requests/storage`, "MissingField", message);
    }
    if (at(claim, "spec", "accessModes") === undefined) {
      const message = "Kubernetes refuses a claim with no spec.accessModes. Most use [ReadWriteOnce].";
      report(`${pointer}/spec/accessModes`, "MissingField", message, "warning");
    }
  });
}

function invalidName(what: string): string {
  return `${what} needs a name of at most 63 lower-case letters, digits and inner hyphens.`;
}
