import { hasStandIn } from "../../api/bodies/stand-ins.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { objectAt } from "../../api/json.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Manifest } from "../parse/manifest.ts";

/** As envsubst, Flux and Argo CD's Vault plugin write them. */
const PLACEHOLDER = /^\s*(\$\{[A-Za-z_]\w*(:?[-=?].*)?\}|\$\([A-Z_][A-Z\d_]*\)|<path:\S+#\S+>)\s*$/;

function encodedField(kind: string): string {
  return kind === "Secret" ? "data" : "binaryData";
}

function isEncoded(value: string): boolean {
  const encoded = value.replace(/[\r\n]/g, "");
  return encoded.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(encoded);
}

function notEncoded(kind: string): string {
  return `A value of ${encodedField(kind)} must be base64. Put plain text under ${kind === "Secret" ? "stringData" : "data"}.`;
}

/** What only the decrypted values of a ConfigMap or Secret can show. */
export function checkDecrypted({ apiVersion, kind, body, origin }: DeclaredObject): Diagnostic[] {
  if (apiVersion !== "v1" || (kind !== "Secret" && kind !== "ConfigMap")) return [];
  return Object.entries(objectAt(body, encodedField(kind))).flatMap(([key, value]) => {
    if (value === null || (typeof value === "string" && (hasStandIn(value) || isEncoded(value)))) return [];
    const place = placeOf(origin, pointerTo(`/${encodedField(kind)}`, key));
    return { severity: "error", code: "InvalidValue", message: notEncoded(kind), ...place } as const;
  });
}

/**
 * The entries of a ConfigMap or Secret. The server's own refusal would quote a key, and a slip can make a key of a
 * value, so no message here quotes either.
 */
export function checkConfigData({ apiVersion, kind, body, report }: Manifest): void {
  if (apiVersion !== "v1" || (kind !== "Secret" && kind !== "ConfigMap")) return;
  for (const field of ["data", "stringData", "binaryData"]) {
    const isBase64 = field === encodedField(kind);
    for (const [key, value] of Object.entries(objectAt(body, field))) {
      const pointer = pointerTo(`/${field}`, key);
      if (!/^(?!\.$|\.\.)[-\w.]{1,253}$/.test(key)) {
        const message = `A key of ${field} must be letters, digits, hyphens, underscores and dots. Check for a colon and a space after it.`;
        report(pointer, "InvalidKey", message);
      } else if (value === null && kind === "Secret") {
        const message = `A key of ${field} has no value. Write "" if it is to be empty, and quote a value that has a comma or starts with #.`;
        report(pointer, "BlankValue", message, "warning");
      } else if (typeof value === "string" && !hasStandIn(value)) {
        const decodes = isBase64 && isEncoded(value);
        const text = decodes ? String(Buffer.from(value, "base64")) : value;
        if (kind === "Secret" && text.startsWith("ENC[AES256_GCM,")) {
          report(
            pointer,
            "Encrypted",
            "A value is ciphertext, but its file lacks the sops section that decrypting it needs.",
          );
        } else if (isBase64 && !decodes) {
          report(pointer, "InvalidValue", notEncoded(kind));
        } else if (kind === "Secret" && PLACEHOLDER.test(text)) {
          const message =
            "A value is a placeholder. pawl substitutes nothing, so that text becomes the secret. Encrypt the real value with SOPS.";
          report(pointer, "Placeholder", message, "warning");
        }
      }
    }
  }
}
