import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { isList, isObject, type Json, stringAt } from "../../api/json.ts";
import { fileError, pointerTo, quote } from "../findings/report.ts";
import type { Folders } from "../read/folders.ts";
import { decodeText } from "../read/text.ts";
import { childPath, KUSTOMIZATION_FILES } from "../read/tree.ts";
import { readYaml } from "../read/yaml.ts";

/** A kustomization with everything that it reads, all of it inside the repository. */
export interface Kustomization {
  readonly folder: string;
  readonly file: string;
  component: boolean;
  readonly files: Map<string, Uint8Array>;
  /** Links on the way to those files, and where each ends. */
  readonly links: Map<string, string>;
  /** Those of `files` that hold objects. */
  readonly resources: string[];
  /** Its own folder, and those of its bases and components. */
  readonly folders: Set<string>;
  readonly diagnostics: Diagnostic[];
}

/** What the text under a key is. Keys are in lower case, because kustomize takes them in any. */
type Meaning = "resource" | "plugin" | "file" | "keyed file" | "patch";

const MEANINGS = new Map<string, Meaning>([
  ...["resources", "bases", "components"].map((key) => [key, "resource"] as const),
  ...["generators", "transformers", "validators"].map((key) => [key, "plugin"] as const),
  ...["crds", "configurations", "path", "env", "envs", "targetfilepath"].map((key) => [key, "file"] as const),
  ...["patchesstrategicmerge", "paths"].map((key) => [key, "patch"] as const),
  ["files", "keyed file"],
]);

/** Lists and maps whose members may name files. In others, such as `fieldSpecs`, a `path` is a field's. */
const HOLDERS = [
  "patches",
  "patchesjson6902",
  "replacements",
  "configmapgenerator",
  "secretgenerator",
  "openapi",
  "items",
];

/** kustomize fetches any path that looks like a URL, and has no switch against it, so each path is checked first. */
export async function gather(repository: Folders, folder: string): Promise<Kustomization> {
  const nameIn = (path: string) => KUSTOMIZATION_FILES.find((name) => repository.list(path).includes(name));
  const found: Kustomization = {
    folder,
    file: childPath(folder, nameIn(folder) ?? ""),
    component: false,
    files: new Map(),
    links: new Map(),
    resources: [],
    folders: new Set(),
    diagnostics: [],
  };
  const followed = new Set<string>();
  const scanned = new Set<string>();
  type Refuse = (pointer: string, code: string, message: string) => void;

  const scanText = async (base: string, file: string, text: string | Diagnostic, outer?: Refuse) => {
    const yaml = typeof text === "string" ? readYaml(file, text) : { documents: [], diagnostics: [text] };
    found.diagnostics.push(...yaml.diagnostics);
    for (const { value, place, fields } of yaml.documents) {
      if (file === found.file && !outer) found.component = stringAt(value, "kind") === "Component";
      const refuse: Refuse = (pointer, code, message) =>
        found.diagnostics.push({
          severity: "error",
          code,
          message,
          ...placeOf({ ...place, fields: fields() }, pointer),
        });
      await scan(base, file, value, "", outer ?? refuse);
    }
  };

  const scan = async (
    base: string,
    file: string,
    value: Json | undefined,
    pointer: string,
    refuse: Refuse,
  ): Promise<void> => {
    for (const [key, member] of Object.entries(isObject(value) ? value : {})) {
      const [name, here] = [key.toLowerCase(), pointerTo(pointer, key)];
      if (name.startsWith("helm") || (name === "kind" && member === "HelmChartInflationGenerator")) {
        refuse(
          here,
          "HelmChart",
          "pawl runs kustomize with no Helm and no plugins. Commit the output of helm template.",
        );
      }
      const meaning = MEANINGS.get(name);
      for (const [index, item] of (isList(member) ? member : [member]).entries()) {
        const at = isList(member) ? pointerTo(here, index) : here;
        if (meaning && typeof item === "string" && item !== "") {
          await follow(base, file, item, meaning, (_, code, message) => refuse(at, code, message));
        } else if (HOLDERS.includes(name)) await scan(base, file, item, at, refuse);
      }
    }
  };

  const follow = async (base: string, file: string, text: string, meaning: Meaning, refuse: Refuse): Promise<void> => {
    const inline = /\n|: /.test(text) && !/^\S+:\/\//.test(text);
    if (inline && meaning === "patch") return;
    if (inline && meaning === "plugin") return scanText(base, file, text, refuse);
    const path = meaning === "keyed file" ? text.slice(text.indexOf("=") + 1) : text;
    if (/:\/\/|^git::|^[\w.-]+@[\w.-]+[:/]|^github\.com[:/]/i.test(path)) {
      return refuse(
        "",
        "RemoteBase",
        "pawl fetches no remote bases: a commit must say all that it applies. Commit a copy.",
      );
    }
    const target = await repository.resolve(base, path, followed);
    if (target.type === "file") {
      const bytes = await take(target.path);
      if (meaning === "resource") found.resources.push(target.path);
      if (meaning !== "plugin" || scanned.has(`${base} ${target.path}`)) return;
      scanned.add(`${base} ${target.path}`);
      await scanText(base, target.path, decodeText(target.path, bytes));
    } else if (target.type === "folder" && meaning === "plugin") {
      // Its output could name any path, and is not known until it has run.
      refuse("", "KustomizeFailed", "pawl takes generators and transformers from files, not folders. List the files.");
    } else if (target.type === "folder" && nameIn(target.path)) {
      await enter(target.path);
    } else {
      refuse("", "KustomizeFailed", `${quote(path)} ${DEAD_ENDS[target.type]}.`);
    }
  };

  const take = async (path: string) => {
    const bytes = found.files.get(path) ?? (await repository.tree.read(path));
    found.files.set(path, bytes);
    return bytes;
  };

  const enter = async (base: string) => {
    if (found.folders.has(base)) return;
    found.folders.add(base);
    for (const name of KUSTOMIZATION_FILES.filter((name) => repository.list(base).includes(name))) {
      const target = await repository.resolve(base, name, followed);
      if (target.type === "file") await scanText(base, target.path, decodeText(target.path, await take(target.path)));
      else found.diagnostics.push(fileError(childPath(base, name), "KustomizeFailed", `It ${DEAD_ENDS[target.type]}.`));
    }
  };

  await enter(folder);
  for (const link of followed) {
    const target = await repository.resolve("", link);
    if ("path" in target) found.links.set(link, target.path);
  }
  return found;
}

const DEAD_ENDS = {
  folder: "is a folder with no kustomization",
  missing: "does not exist",
  outside: "is outside the repository",
  circular: "is a link that leads round in a circle",
  submodule: "is in a git submodule, which pawl does not read",
};
