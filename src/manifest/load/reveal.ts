import { lacksValues } from "../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { Failure } from "../../api/failure.ts";
import { type JsonObject, own } from "../../api/json.ts";
import type { DeclaredObject, ObjectName } from "../../api/objects.ts";
import { checkDecrypted } from "../check/config-data.ts";
import type { Consultation } from "../render/ground.ts";
import { fillIn } from "../render/hidden.ts";
import { type Revealed, together } from "../render/renderer.ts";
import type { Declarations } from "./declarations.ts";
import type { Generator } from "./generate.ts";
import { declaredIn, type Source } from "./sources.ts";

export interface RealObjects {
  readonly objects: readonly DeclaredObject[];
  /** What is wrong with their real values. */
  readonly faults: readonly Diagnostic[];
}

/** In memory alone, and for as long as the cache has the declarations. */
const revealed = new WeakMap<Declarations, RealObjects>();

/**
 * Each source's objects as a run needs them. Files are decrypted now. A chart is rendered with its real values only when
 * its output is new, or one of its objects has to be applied, so that a run with no change starts no helm.
 */
export async function withRealValues(sources: readonly Source[], consultation: Consultation): Promise<RealObjects[]> {
  const all: RealObjects[] = [];
  const declared = (name: ObjectName) =>
    declaredIn(
      all.flatMap(({ objects }) => objects),
      name,
    );
  for (const source of sources) all.push(await realObjectsOf(source, consultation, declared));
  return all;
}

async function realObjectsOf(
  source: Source,
  consultation: Consultation,
  declared: (name: ObjectName) => DeclaredObject | undefined,
): Promise<RealObjects> {
  const { found, decrypt, draw } = source;
  const { objects, encrypted = [], blanks = [], releases = [] } = found;
  if (!decrypt || encrypted.length + blanks.length === 0 || objects.some(({ withheld }) => withheld))
    return { objects, faults: [] };
  const known = revealed.get(found);
  if (known) return known;

  const decrypted = encrypted.length > 0 ? await decrypt() : together([]);
  // Nothing shows which of a chart's objects its real values would have changed.
  if (decrypted.failures[0] && blanks.some(({ secret }) => secret))
    return held(objects, "NotDecrypted", decrypted.failures[0]);
  let generator: Promise<Generator> | undefined;
  const generate = async (object: DeclaredObject): Promise<JsonObject> => {
    generator ??= import("./generate.ts").then(
      ({ Generator }) => new Generator({ objects, blanks, draw, decrypted, ground: consultation.ground, declared }),
    );
    return (await generator).bodyOf(object);
  };
  const real = objects.map((object) => withDecrypted(object, decrypted, blanks.length > 0 ? generate : undefined));

  const recorded = (await (releases.length > 0 ? consultation.inventory() : undefined))?.releases;
  const isNew = releases.some(
    ({ key, record }) =>
      own(recorded, key)?.rendered !== record.rendered || own(recorded, key)?.inputs !== record.inputs,
  );
  let filled = real;
  try {
    const fill = async (object: DeclaredObject) =>
      object.withheld ? object : { ...object, body: await generate(object) };
    if (isNew && blanks.length > 0) filled = await Promise.all(real.map(fill));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return held(objects, error.cause === "refused" ? "ValuesRefused" : "Unreadable", error.message);
  }
  const result = { objects: real, faults: filled.flatMap(checkDecrypted) };
  // A key may yet arrive.
  if (!real.some(({ withheld }) => withheld)) revealed.set(found, result);
  return result;
}

function withDecrypted(
  object: DeclaredObject,
  decrypted: Revealed,
  generate: ((object: DeclaredObject) => Promise<JsonObject>) | undefined,
): DeclaredObject {
  if (!lacksValues(object.body)) return object;
  const body = fillIn(object.body, decrypted);
  if (body) return { ...object, body };
  if (generate && decrypted.failures.length === 0) {
    const secrets = () => [...decrypted.values.values()].filter((value) => typeof value === "string");
    return { ...object, generate: () => generate(object), secrets };
  }
  const why = decrypted.failures[0] ?? "it has a stand-in that belongs to no encrypted value";
  return { ...object, withheld: { code: "NotDecrypted", why } };
}

function held(objects: readonly DeclaredObject[], code: Withheld["code"], why: string): RealObjects {
  return { objects: objects.map((object) => ({ ...object, withheld: { code, why } })), faults: [] };
}

type Withheld = NonNullable<DeclaredObject["withheld"]>;

/** What a load that decrypts nothing has to say of it. */
export function notDecrypted({ found }: Source): Diagnostic[] {
  const message =
    "Not decrypted: its values go by their ciphertext, and the objects that hold them are not tried on a server.";
  return (found.encrypted ?? []).map((file) => ({ severity: "notice", code: "EncryptedValues", message, file }));
}
