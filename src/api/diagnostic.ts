import { own } from "./json.ts";

/** A place in the repository. Lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** Where a manifest stands. */
export interface Origin extends Place {
  /** Where its fields stand, by JSON pointer (`/spec/pools/0/replicas`). Absent where no later check needs them. */
  readonly fields?: Readonly<Record<string, Place>>;
}

export interface Diagnostic extends Partial<Place> {
  readonly severity: "error" | "warning" | "notice";
  /** Stable, and named for the cause: `UnknownField`, `NamingChanged`. */
  readonly code: string;
  /** What is wrong and what to write instead. */
  readonly message: string;
}

/** The place of a field, or of the nearest one above it that was written down. */
export function placeOf(origin: Origin, pointer = ""): Place {
  for (let path = pointer; path !== ""; path = path.slice(0, Math.max(0, path.lastIndexOf("/")))) {
    const place = own(origin.fields, path);
    if (place) return place;
  }
  return { file: origin.file, line: origin.line, column: origin.column };
}

/** The origin of the part of a manifest that lies at `pointer`. */
export function originAt(origin: Origin, pointer: string): Origin {
  if (pointer === "") return origin;
  const inside = Object.entries(origin.fields ?? {}).filter(([field]) => field.startsWith(`${pointer}/`));
  const fields = Object.fromEntries(inside.map(([field, place]) => [field.slice(pointer.length), place]));
  return { ...placeOf(origin, pointer), fields };
}
