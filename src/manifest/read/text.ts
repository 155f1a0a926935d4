import type { Diagnostic } from "../../api/diagnostic.ts";
import { MAX_FILE_BYTES } from "../findings/limits.ts";
import { fileError } from "../findings/report.ts";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** A manifest starts with ASCII, so a zero byte gives away UTF-16 that has no byte order mark. */
export function encodingOf([first, second]: Uint8Array): Encoding {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return "utf-8";
}

/** The file's text with `\n` for every line ending, or why it has none. */
export function decodeText(file: string, bytes: Uint8Array): string | Diagnostic {
  if (bytes.length > MAX_FILE_BYTES) {
    return fileError(file, "FileTooLarge", `The file is over the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB. Split it.`);
  }
  if (Buffer.from(bytes.subarray(0, 10)).toString("latin1") === "\0GITCRYPT\0") {
    return fileError(file, "Encrypted", "The file is encrypted with git-crypt, which pawl cannot read.");
  }
  const encoding = encodingOf(bytes);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lossy = new TextDecoder(encoding).decode(bytes);
    const place = placeAt(file, lossy, lossy.indexOf("\ufffd"));
    return { ...fileError(file, "NotText", "The file is not valid UTF-8 or UTF-16. Save it as UTF-8."), ...place };
  }
  // Files joined with cat keep a byte order mark at each seam.
  text = text.replace(/\r\n?/g, "\n").replace(/^\ufeff/gm, "");
  for (const [pattern, code, message] of UNREADABLE) {
    const offset = text.search(pattern);
    if (offset >= 0) return { ...fileError(file, code, message), ...placeAt(file, text, offset) };
  }
  return text;
}

const UNREADABLE: readonly (readonly [RegExp, string, string])[] = [
  [
    // biome-ignore lint/suspicious/noControlCharactersInRegex: YAML forbids exactly these.
    /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/,
    "NotText",
    "The file has a control character. Save it as UTF-8 text, with such characters as escapes in double quotes.",
  ],
  [
    /^version https:\/\/git-lfs\.github\.com\/spec\//,
    "LfsPointer",
    "The file is a Git LFS pointer, and pawl does not fetch from LFS. Commit the manifest itself.",
  ],
  [/^(<{7}|>{7})( |$)/m, "MergeConflict", "The file has a merge-conflict marker. Finish the merge."],
];

export function placeAt(file: string, text: string, offset: number): { file: string; line: number; column: number } {
  const lines = text.slice(0, Math.max(0, offset)).split("\n");
  return { file, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
