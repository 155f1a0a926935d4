import { hasStandIn } from "../../api/bodies/stand-ins.ts";
import { objectAt } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Manifest } from "../parse/manifest.ts";

/** As envsubst, Flux and Argo CD's Vault plugin write them. */
const PLACEHOLDER = /^\s*(\$\{[A-Za-z_]\w*(:?[-=?].*)?\}|\$\([A-Z_][A-Z\d_]*\)|<path:\S+#\S+>)\s*$/;

/**
 * The entries of a ConfigMap or Secret. The server's own refusal would quote a key, and a slip can make a key of a
 * value, so no message here quotes either.
 */
export function checkConfigData({ apiVersion, kind, body, report }: Manifest): void {
  if (apiVersion !== "v1" || (kind !== "Secret" && kind !== "ConfigMap")) return;
  for (const field of ["data", "stringData", "binaryData"]) {
    const isBase64 = field === (kind === "Secret" ? "data" : "binaryData");
    for (const [key, value] of Object.entries(objectAt(body, field))) {
      const pointer = pointerTo(`/${field}`, key);
      if (!/^(?!\.$|\.\.)[-\w.]{1,253}$/.test(key)) {
        const message = `A key of ${field} must be letters, digits, hyphens, underscores and dots. Check for a colon and a space after it.`;
        report(pointer, "InvalidKey", message);
      } else if (value === null && kind === "Secret") {
        const message = `A key of ${field} has no value. Write "" if it is to be empty, and quote a value that has a comma or starts with #.`;
        report(pointer, "BlankValue", message, "warning");
      } else if (typeof value === "string" && !hasStandIn(value)) {
        const encoded = value.replace(/[\r\n]/g, "");
        const decodes = isBase64 && encoded.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(encoded);
        const text = decodes ? String(Buffer.from(encoded, "base64")) : value;
        if (kind === "Secret" && text.startsWith("ENC[AES256_GCM,")) {
          report(
            pointer,
            "Encrypted",
            "A value is ciphertext, but its file lacks the sops section that decrypting it needs.",
          );
        } else if (isBase64 && !decodes) {
          const plain = kind === "Secret" ? "stringData" : "data";
          report(pointer, "InvalidValue", `A value of ${field} must be base64. Put plain text under ${plain}.`);
        } else if (kind === "Secret" && PLACEHOLDER.test(text)) {
          const message =
            "A value is a placeholder. pawl substitutes nothing, so that text becomes the secret. Encrypt the real value with SOPS.";
          report(pointer, "Placeholder", message, "warning");
        }
      }
    }
  }
}
