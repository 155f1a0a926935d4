import { Failure } from "../../api/failure.ts";
import type { JsonObject } from "../../api/json.ts";
import type { Named } from "../../api/names.ts";
import { declaredSet, gatedKey } from "../../api/stateful-set.ts";
import type { Manifests } from "../build/manifests.ts";
import { describePlace } from "../findings/report.ts";
import { childPath, isAtOrUnder, KUSTOMIZATION_FILES, parentPath } from "../read/tree.ts";
import { toYaml } from "../read/yaml.ts";
import type { Draft } from "./draft.ts";
import { addResource, pathFolder } from "./written.ts";

export function gatingManifest({ namespace, name }: Named, profile?: JsonObject | string): JsonObject {
  const spec = { statefulSet: name, ...(profile && { profile }) };
  return { apiVersion: "pawl.dev/v1", kind: "Workload", metadata: { name, namespace }, spec };
}

/** Adds the file of a Workload that gates a StatefulSet: in `folder`, or else beside that StatefulSet's own file. */
export async function addWorkload(draft: Draft, before: Manifests, set: Named, folder?: string): Promise<string> {
  const id = { ...set, statefulSet: set.name };
  const earlier = before.workloads.find((workload) => gatedKey(workload) === gatedKey(id));
  if (earlier) throw new Failure(`Workload ${earlier.name} (${describePlace(earlier.origin)}) gates it already.`);

  const [top, object] = [await pathFolder(draft), declaredSet(id, before.objects)];
  const beside =
    object && !object.release && isAtOrUnder(object.origin.file, top) ? parentPath(object.origin.file) : top;
  const file = childPath(folder ?? beside, `${set.name}-workload.yaml`);
  await addManifest(draft, file, gatingManifest(set));
  return file;
}

/** A kustomization of the file's folder, or of the one above that, gets it as a resource. */
export async function addManifest(draft: Draft, file: string, manifest: JsonObject): Promise<void> {
  await draft.add(file, toYaml(manifest));
  const top = await pathFolder(draft);
  const candidates = [parentPath(file), parentPath(parentPath(file))]
    .filter((folder) => isAtOrUnder(folder, top))
    .flatMap((folder) => KUSTOMIZATION_FILES.map((name) => childPath(folder, name)));
  const kustomization = await draft.firstOf(candidates);
  if (kustomization) await addResource(draft, kustomization, file);
}
