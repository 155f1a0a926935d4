import { posix } from "node:path";
import type { Origin } from "../../api/diagnostic.ts";
import { Failure } from "../../api/failure.ts";
import { at, type Json, objectsAt, stringAt } from "../../api/json.ts";
import type { Named } from "../../api/names.ts";
import { Folders } from "../read/folders.ts";
import { isAtOrUnder, KUSTOMIZATION_FILES, parentPath, treePath } from "../read/tree.ts";
import { readYaml } from "../read/yaml.ts";
import { gather, resourcesOf } from "../render/kustomize/gather.ts";
import type { Draft } from "./draft.ts";
import { descend, removeDocument, removeFrom, type Spot, type Step, setIn } from "./splice.ts";

export interface Declared extends Named {
  readonly kind: string;
  readonly origin: Origin;
}

export function isRendered({ file }: Origin): boolean {
  return KUSTOMIZATION_FILES.includes(posix.basename(file));
}

/** The folder that `--path` names, with links followed. */
export async function pathFolder(draft: Draft): Promise<string> {
  const target = await new Folders(draft).resolve("", treePath(draft.options.path) ?? "");
  if (target.type === "file") return parentPath(target.path);
  return target.type === "folder" ? target.path : "";
}

/** Sets a field in the text that declares `object`. */
export async function setField(draft: Draft, object: Declared, path: readonly Step[], value: Json): Promise<void> {
  const { file, spot } = await find(draft, object);
  await draft.edit(file, setIn(spot, path, value));
}

export async function removeItem(draft: Draft, object: Declared, path: readonly string[], item: string): Promise<void> {
  const { file, spot } = await find(draft, object);
  await draft.edit(
    file,
    removeFrom(spot, path, (each) => each === item),
  );
}

/** Removes the object's document, and its file if that leaves none. Returns the file. */
export async function removeManifest(draft: Draft, object: Declared): Promise<string> {
  const { file, spot, document } = await find(draft, object);
  const text =
    spot === document
      ? removeDocument(spot.text, spot.node.range[0])
      : removeFrom(document, ["items"], (item) => item === spot.value);
  await draft.edit(file, text);
  if ((await documentsOf(draft, file)).length > 0) return file;
  draft.delete(file);
  if (isRendered(object.origin)) await unlist(draft, object.origin.file, file);
  return file;
}

export async function addResource(draft: Draft, kustomization: string, file: string): Promise<void> {
  const item = posix.relative(`/${parentPath(kustomization)}`, `/${file}`);
  const [root] = await documentsOf(draft, kustomization);
  if (root) await draft.edit(kustomization, setIn(root, ["resources", { item }], item));
}

async function unlist(draft: Draft, kustomization: string, file: string): Promise<void> {
  const namesFile = (item: Json) => posix.join(parentPath(kustomization), String(item)) === file;
  const [root] = await documentsOf(draft, kustomization);
  if (root) await draft.edit(kustomization, removeFrom(root, ["resources"], namesFile));
}

async function documentsOf(draft: Draft, file: string): Promise<Spot[]> {
  const text = await draft.text(file);
  const json = /\.json$/i.test(file);
  return readYaml(file, text).documents.map(({ root, value }) => ({ text, node: root, value, json }));
}

/** A file outside the path may be another cluster's too, so it is never edited. */
async function find(draft: Draft, object: Declared): Promise<{ file: string; spot: Spot; document: Spot }> {
  const { kind, name, namespace, origin } = object;
  const rendered = isRendered(origin);
  const files = rendered ? resourcesOf(await gather(new Folders(draft), parentPath(origin.file))) : [origin.file];
  const within = rendered ? parentPath(origin.file) : await pathFolder(draft);
  const isIt = (value: Json | undefined) =>
    (at(value, "kind") ?? kind) === kind &&
    stringAt(value, "metadata", "name") === name &&
    (stringAt(value, "metadata", "namespace") ?? (rendered ? namespace : draft.options.namespace)) === namespace;
  for (const file of files.filter((file) => isAtOrUnder(file, within))) {
    for (const document of await documentsOf(draft, file)) {
      const item = objectsAt(document.value, "items").find(isIt);
      const items = item && descend(document, "items");
      const spot = isIt(document.value) ? document : items && descend(items, { item });
      if (spot) return { file, spot, document };
    }
  }
  throw new Failure(
    `${kind} ${name} is not written under that name in a file within ${within || "."}, and a file elsewhere may serve other clusters too. Nothing was changed; edit it yourself.`,
  );
}
