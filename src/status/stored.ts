import { Failure } from "../api/failure.ts";
import { digest, isObject, parseJson } from "../api/json.ts";
import { formatJson } from "./json-text.ts";

/** A JSON file of the status branch. `T` is what it holds. */
export interface Format<T extends { readonly version: number }> {
  readonly path: string;
  readonly version: T["version"];
  /** How many levels are spread over lines. */
  readonly depth: number;
}

export type Stored<T> =
  | { readonly state: "absent"; readonly value?: undefined }
  | { readonly state: "damaged"; readonly problem: string; readonly value?: undefined }
  | { readonly state: "read"; readonly value: T };

const CHECKSUM_LENGTH = 16;

export function encode<T extends { readonly version: number }>(format: Format<T>, value: T): string {
  return formatJson({ ...value, checksum: digest(value, CHECKSUM_LENGTH) }, format.depth);
}

/**
 * The checksum covers the content and not its layout. It stands in for checking the shape, and also catches an edit
 * that keeps the shape, such as a finished Operation lost in a merge.
 */
export function decode<T extends { readonly version: number }>(format: Format<T>, text: string): Stored<T> {
  let parsed: unknown;
  try {
    parsed = parseJson(text);
  } catch {
    return damaged(format.path, "it is not JSON");
  }
  if (!isObject(parsed) || typeof parsed.version !== "number") return damaged(format.path, "it has no version");
  if (parsed.version > format.version) {
    throw new Failure(
      `${format.path} on the status branch has version ${parsed.version}, and this pawl reads up to version ${format.version}. Upgrade pawl.`,
    );
  }
  const { checksum, ...content } = parsed;
  if (checksum !== digest(content, CHECKSUM_LENGTH)) return damaged(format.path, "it does not match its checksum");
  return { state: "read", value: content as unknown as T };
}

export function damaged(path: string, cause: string): Stored<never> {
  return { state: "damaged", problem: `${path} on the status branch is damaged: ${cause}.` };
}
