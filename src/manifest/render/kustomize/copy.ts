import { posix } from "node:path";
import { canonicalJson, type Json, objectAt, stringAt } from "../../../api/json.ts";
import { childPath } from "../../read/tree.ts";
import { fieldOf, itemsOf, type Kustomization, keyIn, type Layer, layersOf } from "./gather.ts";
import { type Input, toStream } from "./inputs.ts";
import { noteNames } from "./renames.ts";
import { FIELDS, schemaWithWorkload, WARM_UP } from "./workloads.ts";

export interface Additions {
  readonly inputs: readonly Input[];
  /** What each layer's `helmCharts` rendered. */
  readonly charts: ReadonlyMap<Layer, readonly Json[]>;
  readonly hasOwnKinds: boolean;
}

const RENAMING = ["namePrefix", "nameSuffix", "namespace", "transformers"];

/** The files that kustomize runs on: the user's, with charts as plain resources, and what it must know of Workloads. */
export function privateCopy(kustomization: Kustomization, additions: Additions): Map<string, Uint8Array | string> {
  const { inputs, charts, hasOwnKinds } = additions;
  const files = new Map<string, Uint8Array | string>(kustomization.files);
  for (const { path, rewritten } of inputs) if (rewritten !== undefined) files.set(path, rewritten);
  const layers = layersOf(kustomization);
  const schemas = layers.flatMap(({ folder, fields }) => {
    const path = stringAt(fieldOf(fields, "openapi"), "path");
    return path === undefined ? [] : inputs.filter((input) => input.path === posix.join(folder, path));
  });
  for (const { path, documents } of hasOwnKinds ? schemas : []) {
    files.set(path, schemaWithWorkload(objectAt(documents?.[0])));
  }

  for (const [index, layer] of layers.entries()) {
    const fields: Record<string, Json | undefined> = { ...layer.fields };
    const add = (name: string, content: string) => {
      files.set(childPath(layer.folder, `.pawl/${name}`), content);
      return `.pawl/${name}`;
    };
    const setList = (name: string, change: (items: readonly Json[]) => readonly Json[]) => {
      fields[keyIn(fields, name)] = change(itemsOf(fields, name));
    };
    const remove = (name: string) => delete fields[keyIn(fields, name)];

    const rendered = charts.get(layer);
    if (rendered) setList("resources", (items) => [...items, add("charts.yaml", toStream(rendered))]);
    remove("helmCharts");
    remove("helmGlobals");
    if (hasOwnKinds) {
      setList("configurations", (items) => [...items, add("fields.json", FIELDS)]);
      if (RENAMING.some((name) => fieldOf(fields, name))) setList("patches", (items) => [noteNames(index), ...items]);
      // It could only name the version that is the default, and would keep any other schema out.
      if (schemas.length === 0) remove("openapi");
    }
    if (hasOwnKinds && schemas.length === 0 && layer.folder === kustomization.folder) {
      for (const [name, content] of Object.entries(WARM_UP)) add(`warm-up/${name}`, content);
      add("schema/schema.json", schemaWithWorkload(undefined));
      add("schema/kustomization.yaml", canonicalJson({ openapi: { path: "schema.json" } }));
      setList("resources", (items) => [".pawl/warm-up", ".pawl/schema", ...items]);
    }
    if (canonicalJson(fields) !== canonicalJson(layer.fields)) files.set(layer.origin.file, toStream([fields]));
  }
  return files;
}
