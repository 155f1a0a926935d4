import type { Place } from "./diagnostic.ts";
import type { ReleaseRecord } from "./inventory.ts";
import type { JsonObject, StringMap } from "./json.ts";
import type { ObjectName } from "./objects.ts";

/** What a template passes to `lookup`. With no name it asks for a list, and with no namespace for all of them. */
export type Question = ObjectName;

export function questionKey({ apiVersion, kind, namespace, name }: Question): string {
  return `${apiVersion} ${kind} ${namespace}/${name}`;
}

export type Answer =
  /** None where nothing exists. */
  | { readonly items: readonly JsonObject[] }
  | { readonly unreadable: string }
  /** The kind has namespaces, and the question is about one that is not open to it. */
  | { readonly outside: true };

/** What a render takes for granted about the release's past. With `blind`, none of its own objects is found. */
export type Footing = Pick<ReleaseRecord, "revision" | "objects" | "found" | "given"> & { readonly blind?: true };

export interface DeclaredRelease {
  /** `namespace/name`, as its objects' `release`. That of an entry of `helmCharts` goes on with its file. */
  readonly key: string;
  readonly place: Place;
  readonly record: ReleaseRecord;
  /** What its chart has looked up. */
  readonly questions: readonly Question[];
}

/** The latest revision that Helm itself has recorded. */
export interface HelmRecord {
  readonly revision: number;
  read(): Promise<HelmRelease | { readonly unreadable: string }>;
}

/** It holds Secret values. */
export interface HelmRelease {
  readonly revision: number;
  readonly manifest: string;
  /** Those that the user gave. */
  readonly values: JsonObject;
  /** The chart's, with its templates in base64 by their paths. */
  readonly version: string;
  readonly templates: StringMap;
}
