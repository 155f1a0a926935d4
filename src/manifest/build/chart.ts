import { type Origin, originAt, placeOf } from "../../api/diagnostic.ts";
import type * as Written from "../../api/generated/chart.ts";
import { type JsonObject, objectAt, stringMapAt } from "../../api/json.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { parentPath } from "../read/tree.ts";
import type { Release } from "../render/helm/release.ts";

export const SYNC_WAVE = "argocd.argoproj.io/sync-wave";

/** A release, and what its objects inherit from it. */
export interface Chart extends Release {
  readonly wave?: number;
  /** They are not pruned. */
  readonly keep?: boolean;
}

/** `body` still has its nulls, which in values remove a default. */
export function toChart({ metadata, spec }: Written.Chart, body: JsonObject, origin: Origin, namespace: string): Chart {
  const { path, repository = "", chart: name = "", version = "", digest, valuesFiles = [], lookupNamespaces } = spec;
  const from = parentPath(origin.file);
  const annotations = stringMapAt(body, "metadata", "annotations");
  const wave = annotations[ANNOTATIONS.wave] ?? annotations[SYNC_WAVE];
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? namespace,
    place: placeOf(origin),
    chart:
      path === undefined
        ? { repository, name, version, digest, place: placeOf(origin, "/spec/repository") }
        : { path, from, place: placeOf(origin, "/spec/path") },
    values: [
      ...valuesFiles.map((path, index) => ({ path, from, place: placeOf(origin, `/spec/valuesFiles/${index}`) })),
      { values: objectAt(body, "spec", "values"), origin: originAt(origin, "/spec/values") },
    ],
    ...(lookupNamespaces && { lookupNamespaces }),
    ...(wave !== undefined && { wave: Number(wave) || 0 }),
    keep: annotations[ANNOTATIONS.prune] === "false",
  };
}
