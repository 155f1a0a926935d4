import type { Workload } from "../../api/desired.ts";
import { digest } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { gatedKey, withDeclaredSet } from "../../api/stateful-set.ts";
import { objectsReferred } from "./needs.ts";
import { reloadableOf } from "./originals.ts";
import { type Catalog, type Target, targetsOf } from "./revision.ts";

function asWritten(manifest: Workload, catalog: Catalog): Workload {
  return withDeclaredSet(manifest, catalog.get(gatedKey(manifest) ?? ""));
}

/** The keys of the objects that its next Pods are made of. */
export function objectsOf(manifest: Workload, catalog: Catalog): readonly string[] {
  return objectsReferred(manifest.namespace, targetsOf(asWritten(manifest, catalog), catalog));
}

const manifestDigests = memoised((_targets: ReadonlyMap<string, Target>): { value?: string } => ({}));

/** Changes with anything in the manifest, or in the config that it reads, but not with where it stands. */
export function manifestDigest(manifest: Workload, catalog: Catalog): string {
  const declared = asWritten(manifest, catalog);
  const targets = targetsOf(declared, catalog);
  const known = manifestDigests(targets);
  known.value ??= digest([
    digest({ ...declared, origin: undefined, uncounted: undefined, counts: undefined }),
    [...targets.values()].map(({ revision }) => revision),
    ...reloadableOf(declared, targets, catalog),
  ]);
  return known.value;
}
