import type { Json } from "./json.ts";

/** One step of a field's path: a map key, or a list item by name. An item with no name stands for every item. */
export type Segment = { readonly key: string } | { readonly item: string | undefined };

/** An absent side means that the field is absent. A `hidden` change, such as a Secret's, has neither. */
export interface FieldChange {
  readonly path: string;
  readonly before?: Json;
  readonly after?: Json;
  readonly hidden?: true;
}

const SEGMENT = /\.?([^.[\]]+)|\[([^\]]*)\]/y;

/**
 * Reads `template.spec.containers[db].image`. Brackets also hold a map key that has dots, as in
 * `template.metadata.labels[app.kubernetes.io/name]`. Undefined if the text is no path.
 */
export function parsePath(text: string): readonly Segment[] | undefined {
  const segments: Segment[] = [];
  for (let offset = 0; offset < text.length; offset = SEGMENT.lastIndex) {
    SEGMENT.lastIndex = offset;
    const match = SEGMENT.exec(text);
    if (!match) return undefined;
    const [whole, key, item] = match;
    if (key !== undefined && whole.startsWith(".") !== offset > 0) return undefined;
    segments.push(key === undefined ? { item: item || undefined } : { key });
  }
  return segments[0] && "key" in segments[0] ? segments : undefined;
}

export function formatPath(segments: readonly Segment[]): string {
  const parts = segments.map((segment, index) => {
    if ("item" in segment) return `[${segment.item ?? ""}]`;
    return /[.[\]]/.test(segment.key) ? `[${segment.key}]` : `${index > 0 ? "." : ""}${segment.key}`;
  });
  return parts.join("");
}

/** The key or item name; undefined for `[]`. */
export function segmentName(segment: Segment): string | undefined {
  return "key" in segment ? segment.key : segment.item;
}

/** Whether `path` is at or below `pattern`, in which `[]` matches anything. */
export function isWithin(path: readonly Segment[], pattern: readonly Segment[]): boolean {
  return pattern.every((expected, index) => {
    const actual = path[index];
    const name = segmentName(expected);
    return actual !== undefined && (name === undefined || name === segmentName(actual));
  });
}

function patterns(...texts: readonly string[]): readonly (readonly Segment[])[] {
  return texts.map((text) => parsePath(text) ?? []);
}

const RESIZABLE = patterns(
  "template.spec.containers[].resources.requests.cpu",
  "template.spec.containers[].resources.requests.memory",
  "template.spec.containers[].resources.limits.cpu",
  "template.spec.containers[].resources.limits.memory",
);
const LABELS = patterns("template.metadata.labels");
const VOLUME_SIZE = patterns("volumeClaimTemplates[].spec.resources.requests.storage");
const IN_PLACE = [...RESIZABLE, ...LABELS, ...VOLUME_SIZE, ...patterns("template.metadata.annotations", "config[]")];

export function isResize(path: readonly Segment[]): boolean {
  return RESIZABLE.some((pattern) => isWithin(path, pattern));
}

export function isPodLabel(path: readonly Segment[]): boolean {
  return LABELS.some((pattern) => isWithin(path, pattern));
}

export function isVolumeSize(path: readonly Segment[]): boolean {
  return VOLUME_SIZE.some((pattern) => isWithin(path, pattern));
}

/** Whether Kubernetes can change this field under a running Pod. */
export function changesInPlace(path: readonly Segment[]): boolean {
  return IN_PLACE.some((pattern) => isWithin(path, pattern));
}

/** Whether a Direct rule on this path could ever apply: it, or something below it, changes in place. */
export function admitsDirect(rule: readonly Segment[]): boolean {
  return IN_PLACE.some((pattern) =>
    rule.slice(0, pattern.length).every((segment, index) => {
      const expected = pattern[index];
      return expected !== undefined && (segmentName(expected) ?? segmentName(segment)) === segmentName(segment);
    }),
  );
}
