import { lacksValues } from "../../api/bodies/stand-ins.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { Failure } from "../../api/failure.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { fillIn } from "../render/hidden.ts";
import type { Declarations } from "./declarations.ts";
import type { Source } from "./sources.ts";

/** In memory alone, and for as long as the cache has the declarations. */
const revealed = new WeakMap<Declarations, readonly DeclaredObject[]>();

/**
 * The source's objects as a run needs them. Encrypted values are put in now, since drift and config copies go by them.
 * Random ones are drawn only if an object has to be applied, so that a run with no change starts no Helm.
 */
export async function withRealValues({ found, reveal }: Source): Promise<readonly DeclaredObject[]> {
  const { objects, encrypted = [], blanks = [] } = found;
  if (!reveal || encrypted.length + blanks.length === 0) return objects;
  const known = revealed.get(found);
  if (known) return known;
  const result = encrypted.length > 0 ? await decrypted(found, reveal) : drawnOnDemand(found, reveal);
  // A key may yet arrive.
  if (!result.some(({ withheld }) => withheld)) revealed.set(found, result);
  return result;
}

type Reveal = NonNullable<Source["reveal"]>;

async function decrypted({ objects, blanks = [] }: Declarations, reveal: Reveal): Promise<DeclaredObject[]> {
  const real = await reveal(blanks);
  const withheld = real.failures[0] ?? "it has a stand-in that belongs to no encrypted value";
  // Nothing shows which of a chart's objects its encrypted values would have changed.
  const holdsAll = real.failures.length > 0 && blanks.some(({ encrypted }) => encrypted);
  return objects.map((object) => {
    const body = holdsAll ? undefined : lacksValues(object.body) ? fillIn(object.body, real) : object.body;
    return body ? { ...object, body } : { ...object, withheld };
  });
}

function drawnOnDemand({ objects, blanks = [] }: Declarations, reveal: Reveal): DeclaredObject[] {
  // Objects that share a random value must get it from one render.
  let drawn: ReturnType<Reveal> | undefined;
  return objects.map((object) => {
    const generate = async () => {
      drawn ??= reveal(blanks);
      const real = await drawn;
      const body = fillIn(object.body, real);
      if (body) return body;
      drawn = undefined;
      throw new Failure(real.failures[0] ?? "its chart did not render it again");
    };
    return lacksValues(object.body) ? { ...object, generate } : object;
  });
}

/** What a load that decrypts nothing has to say of it. */
export function notDecrypted({ found }: Source): Diagnostic[] {
  const message =
    "Not decrypted: its values go by their ciphertext, and the objects that hold them are not tried on a server.";
  return (found.encrypted ?? []).map((file) => ({ severity: "notice", code: "EncryptedValues", message, file }));
}
