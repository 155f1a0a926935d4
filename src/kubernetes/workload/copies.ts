import { annotationOf } from "../../api/bodies/object-body.ts";
import type { ConfigKind } from "../../api/bodies/references.ts";
import type { JsonObject } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import { identityOf } from "../selections.ts";
import type { Selection } from "../wire/cache.ts";
import { CONFIG_MAPS, type Resource, SECRETS } from "../wire/resource.ts";
import { type Owner, ownerLabels } from "./ownership.ts";
import { header } from "./render.ts";

const COPY_OF = "pawl.dev/copy-of";

export const CONFIG_RESOURCES: Readonly<Record<ConfigKind, Resource>> = { ConfigMap: CONFIG_MAPS, Secret: SECRETS };

/** Records, and copies without their content. */
export const CONFIG_MAP_SELECTION: Selection = {
  label: LABELS.workload,
  trim: (configMap) => (isCopy(configMap) ? outline(configMap) : configMap),
};

export const SECRET_SELECTION: Selection = { label: LABELS.workload, metadataOnly: true, trim: outline };

function outline(object: JsonObject): JsonObject {
  const annotations = { [COPY_OF]: annotationOf(object, COPY_OF) };
  return { kind: object.kind, metadata: { ...identityOf(object), annotations } };
}

export function isCopy(object: JsonObject): boolean {
  return annotationOf(object, COPY_OF) !== undefined;
}

export function renderCopy(
  owner: Owner,
  kind: ConfigKind,
  name: string,
  original: string,
  content: JsonObject,
): JsonObject {
  const metadata = { labels: ownerLabels(owner), annotations: { [COPY_OF]: original } };
  return { ...content, ...header(CONFIG_RESOURCES[kind], owner, name, metadata), immutable: true };
}
