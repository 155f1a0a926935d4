import type { Workload } from "../../api/desired.ts";
import { Failure } from "../../api/failure.ts";
import type { Named } from "../../api/names.ts";
import { declaredSet, gatedKey } from "../../api/stateful-set.ts";
import type { Manifests } from "../build/manifests.ts";
import { describePlace } from "../findings/report.ts";
import { childPath, isAtOrUnder, KUSTOMIZATION_FILES, parentPath } from "../read/tree.ts";
import { toYaml } from "../read/yaml.ts";
import type { Draft } from "./draft.ts";
import { INVALID_ALREADY } from "./draft.ts";
import { addResource, pathFolder } from "./written.ts";

const REFUSAL = "Nothing was written, because the Workload would be invalid:";

export interface Adoption {
  readonly file: string;
  readonly workload: Workload;
  readonly manifests: Manifests;
}

/** Adds the file of a Workload that gates a StatefulSet, beside that StatefulSet's own if it is declared. */
export async function addWorkload(draft: Draft, set: Named): Promise<Adoption> {
  const before = await draft.load(INVALID_ALREADY);
  const id = { ...set, statefulSet: set.name };
  const gates = (workload: Workload): boolean => gatedKey(workload) === gatedKey(id);
  const earlier = before.workloads.find(gates);
  if (earlier) throw new Failure(`Workload ${earlier.name} (${describePlace(earlier.origin)}) gates it already.`);

  const [top, object] = [await pathFolder(draft), declaredSet(id, before.objects)];
  const folder =
    object && !object.release && isAtOrUnder(object.origin.file, top) ? parentPath(object.origin.file) : top;
  const file = childPath(folder, `${set.name}-workload.yaml`);
  const exists = (path: string): boolean => draft.entries.some((entry) => entry.path === path);
  if (exists(file)) throw new Failure(`Nothing was written, because ${file} exists.`);
  const metadata = { name: set.name, namespace: set.namespace };
  draft.create(
    file,
    toYaml({ apiVersion: "pawl.dev/v1", kind: "Workload", metadata, spec: { statefulSet: set.name } }),
  );
  const kustomization = KUSTOMIZATION_FILES.map((name) => childPath(folder, name)).find(exists);
  if (kustomization) await addResource(draft, kustomization, file);

  const manifests = await draft.load(REFUSAL);
  const workload = manifests.workloads.find(gates);
  if (workload) return { file, workload, manifests };
  throw new Failure(
    `Nothing was written, because ${file} would not be read as it is. Check --path, .pawlignore and any kustomization's namespace.`,
  );
}
