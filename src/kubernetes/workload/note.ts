import { annotationOf } from "../../api/bodies/object-body.ts";
import {
  canonicalJson,
  isObject,
  type JsonObject,
  objectAt,
  objectsAt,
  stringAt,
  stringMapAt,
} from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { LABELS } from "../../api/names.ts";
import type { FieldDrift } from "../../api/objects.ts";
import type { Stamp, Start } from "../../api/observed.ts";
import { decode } from "../wire/codec.ts";
import { labelOf, nameOf } from "../wire/resource.ts";
import type { Owner } from "./ownership.ts";
import { pack, unpack } from "./packing.ts";

const NOTE = "pawl.dev/note";
export const APPLIED = "pawl.dev/applied";
const NOTE_VERSION = 1;
/** An object's annotations may hold 256 KiB in all. */
const MAX_APPLIED_BYTES = 128 * 1024;

/** A Pod template that someone had edited, by its `controller-revision-hash`. A Pod made from it has that drift. */
export interface EditedTemplate {
  readonly hash: string;
  readonly drift: readonly FieldDrift[];
}

export interface InstanceNote {
  readonly stamp: Stamp;
  readonly start: Start;
  readonly edited: readonly EditedTemplate[];
}

/**
 * The object with what pawl notes on each StatefulSet, Service and budget: whose it is, and exactly what was applied.
 * Drift is judged against the latter, so a pawl that renders differently sees no drift in what an older one made.
 */
export function withNote(body: JsonObject, { source, workload }: Owner, instance?: InstanceNote): JsonObject {
  const applied = pack(canonicalJson(body));
  const edited = instance?.edited.length ? instance.edited : undefined;
  const annotations = {
    [NOTE]: canonicalJson({ version: NOTE_VERSION, source, workload: workload.name, ...instance, edited }),
    [APPLIED]: applied.length <= MAX_APPLIED_BYTES ? applied : undefined,
  };
  return { ...body, metadata: { ...objectAt(body, "metadata"), annotations } };
}

const noteOf = memoised((object: JsonObject) => decode(annotationOf(object, NOTE) ?? "{}") ?? {});

/** The name of the Workload of `source` whose StatefulSet, Service or budget this is. An edited label changes nothing. */
export function workloadOf(object: JsonObject, source: string): string | undefined {
  const note = noteOf(object);
  if (typeof note.workload === "string") return note.source === source ? note.workload : undefined;
  const workload = labelOf(object, LABELS.workload);
  const namedAs = object.kind === "PodDisruptionBudget" ? workload : labelOf(object, LABELS.instance);
  return labelOf(object, LABELS.source) === source && namedAs === nameOf(object) ? workload : undefined;
}

export function appliedTo(object: JsonObject): JsonObject | undefined {
  const packed = noteOf(object).version === NOTE_VERSION ? annotationOf(object, APPLIED) : undefined;
  return packed === undefined ? undefined : decode(unpack(packed) ?? "");
}

export function readInstanceNote(set: JsonObject): InstanceNote | { readonly unreadable: string } {
  const note = noteOf(set);
  const subject = `the ${NOTE} annotation of StatefulSet ${nameOf(set)}`;
  if (typeof note.version === "number" && note.version > NOTE_VERSION) {
    return { unreadable: `${subject} has version ${note.version}, and this pawl reads ${NOTE_VERSION}: upgrade pawl` };
  }
  const stamp = readStamp(objectAt(note, "stamp"));
  const start = readStart(objectAt(note, "start"));
  if (note.version !== NOTE_VERSION || !stamp || !start) {
    const remedy = "delete the StatefulSet with --cascade=orphan, which keeps its Pod, and pawl makes it again";
    return { unreadable: `${subject} is missing or damaged: ${remedy}` };
  }
  return { stamp, start, edited: objectsAt(note, "edited").map(readEdited) };
}

function readStamp({
  ordinal,
  pool,
  naming,
  revision,
  spread,
  nodeSelector,
  node,
  ...flags
}: JsonObject): Stamp | undefined {
  if (typeof ordinal !== "number" || typeof pool !== "string" || typeof revision !== "string") return undefined;
  if (naming !== "Flat" && naming !== "PerPool") return undefined;
  return {
    ordinal,
    pool,
    naming,
    revision,
    ...(typeof spread === "string" && { spread }),
    ...(isObject(nodeSelector) && { nodeSelector: stringMapAt(nodeSelector) }),
    ...(typeof node === "string" && { node }),
    ...(flags.daemon === true && { daemon: true }),
    ...(flags.onePerNode === true && { onePerNode: true }),
    ...(typeof flags.lifts === "number" && { lifts: flags.lifts }),
  };
}

function readStart({ peers, bootstrap, replaces }: JsonObject): Start | undefined {
  if (typeof peers !== "string" || (bootstrap !== "new" && bootstrap !== "existing")) return undefined;
  return { peers, bootstrap, ...(typeof replaces === "string" && { replaces }) };
}

function readEdited(entry: JsonObject): EditedTemplate {
  const drift = objectsAt(entry, "drift").map(({ field, manager }) => ({
    field: String(field),
    ...(typeof manager === "string" && { manager }),
  }));
  return { hash: stringAt(entry, "hash") ?? "", drift };
}

/** The Workloads, of any `--name`, whose it may be. */
export function claimantsOf(object: JsonObject): readonly (string | undefined)[] {
  return [stringAt(noteOf(object), "workload"), labelOf(object, LABELS.workload)];
}
