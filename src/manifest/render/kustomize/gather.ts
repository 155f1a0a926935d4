import { type Diagnostic, type Origin, type Place, placeOf } from "../../../api/diagnostic.ts";
import { isList, isObject, type Json, type JsonObject, objectAt, stringAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { fileError, quote } from "../../findings/report.ts";
import { DEAD_ENDS, type Folders } from "../../read/folders.ts";
import { childPath, inTurn, KUSTOMIZATION_FILES, type Pace } from "../../read/tree.ts";
import { readYaml, readYamlBytes } from "../../read/yaml.ts";

/** A kustomization with everything that it reads, all of it inside the repository. */
export interface Kustomization {
  readonly folder: string;
  readonly file: string;
  component: boolean;
  readonly files: Map<string, Uint8Array>;
  /** Links on the way to those files, and where each ends. */
  readonly links: Map<string, string>;
  /** What each of `files` is used as, where that matters. */
  readonly roles: Map<string, Role>;
  /** Itself, then its bases and components, by folder. */
  readonly layers: Map<string, Layer | undefined>;
  readonly diagnostics: Diagnostic[];
}

export interface Layer {
  readonly folder: string;
  readonly origin: Origin;
  /** With its keys as written. */
  readonly fields: JsonObject;
}

/** `content` is a file that a generator takes whole, and `variables` an env file. */
export type Role = "resource" | "patch" | "content" | "variables";

/** What the text under a key is. Keys are in lower case, because kustomize takes them in any. */
type Meaning = Role | "plugin" | "file" | "inline patch";

const MEANINGS = new Map<string, Meaning>([
  ...["resources", "bases", "components"].map((key) => [key, "resource"] as const),
  ...["generators", "transformers", "validators"].map((key) => [key, "plugin"] as const),
  ...["crds", "configurations", "targetfilepath"].map((key) => [key, "file"] as const),
  ...["patchesstrategicmerge", "paths", "path"].map((key) => [key, "patch"] as const),
  ...["env", "envs"].map((key) => [key, "variables"] as const),
  ["patch", "inline patch"],
  ["files", "content"],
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

/** The key under which a kustomization has a field, or would have it. */
export function keyIn(fields: JsonObject, name: string): string {
  return Object.keys(fields).find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
}

export function fieldOf(fields: Json | undefined, name: string): Json | undefined {
  return isObject(fields) ? fields[keyIn(fields, name)] : undefined;
}

export function itemsOf(fields: Json | undefined, name: string): readonly Json[] {
  const items = fieldOf(fields, name);
  return isList(items) ? items : [];
}

export function layersOf({ layers }: Kustomization): Layer[] {
  return [...layers.values()].filter((layer) => layer !== undefined);
}

export function resourcesOf({ roles }: Kustomization): string[] {
  return [...roles].flatMap(([path, role]) => (role === "resource" ? path : []));
}

/** kustomize fetches any path that looks like a URL, and has no switch against it, so each path is checked first. */
export async function gather(repository: Folders, folder: string, pace = inTurn): Promise<Kustomization> {
  const gatherer = new Gatherer(repository, folder, pace);
  await gatherer.enter(folder);
  for (const link of gatherer.followed) {
    const target = await repository.resolve("", link);
    if ("path" in target) gatherer.found.links.set(link, target.path);
  }
  return gatherer.found;
}

/** The place of a field of the text that is being scanned. */
type Locate = (pointer: string) => Place;

class Gatherer {
  readonly found: Kustomization;
  readonly followed = new Set<string>();
  private readonly scannedPlugins = new Set<string>();

  constructor(
    private readonly repository: Folders,
    folder: string,
    private readonly pace: Pace,
  ) {
    const file = childPath(folder, this.kustomizationsIn(folder)[0] ?? "");
    const [files, links, roles, layers] = [new Map(), new Map(), new Map(), new Map()];
    this.found = { folder, file, component: false, files, links, roles, layers, diagnostics: [] };
  }

  async enter(folder: string): Promise<void> {
    const { found } = this;
    if (found.layers.has(folder)) return;
    found.layers.set(folder, undefined);
    for (const name of this.kustomizationsIn(folder)) {
      const target = await this.repository.resolve(folder, name, this.followed);
      if (target.type !== "file") {
        const fault = target.type === "folder" ? "is a folder" : DEAD_ENDS[target.type];
        found.diagnostics.push(fileError(childPath(folder, name), "KustomizeFailed", `It ${fault}.`));
        continue;
      }
      const [first] = await this.scanFile(folder, target.path);
      if (first) found.layers.set(folder, { folder, origin: first.origin, fields: objectAt(first.value) });
      if (folder === found.folder) found.component = stringAt(first?.value, "kind") === "Component";
    }
  }

  private kustomizationsIn(folder: string): string[] {
    const names = this.repository.list(folder);
    return KUSTOMIZATION_FILES.filter((name) => names.includes(name));
  }

  private async take(path: string): Promise<Uint8Array> {
    const bytes = this.found.files.get(path) ?? (await this.repository.tree.read(path));
    this.found.files.set(path, bytes);
    return bytes;
  }

  private async scanFile(base: string, file: string): Promise<{ value: Json; origin: Origin }[]> {
    const yaml = readYamlBytes(file, await this.take(file));
    this.found.diagnostics.push(...yaml.diagnostics);
    const documents = yaml.documents.map(({ value, place, fields }) => ({
      value,
      origin: { ...place, fields: fields() },
    }));
    for (const { value, origin } of documents) await this.scan(base, value, "", (at) => placeOf(origin, at));
    return documents;
  }

  private async scan(base: string, value: Json | undefined, pointer: string, locate: Locate): Promise<void> {
    await this.pace(Object.entries(isObject(value) ? value : {}), async ([key, member]) => {
      const [name, here] = [key.toLowerCase(), pointerTo(pointer, key)];
      if (name === "helmchartinflationgenerator" || (name === "kind" && member === "HelmChartInflationGenerator")) {
        this.refuse(locate(here), "HelmChart", "pawl runs Helm itself, and only for helmCharts. List the chart there.");
      }
      const meaning = MEANINGS.get(name);
      const items: readonly (Json | undefined)[] = isList(member) ? member : [member];
      await this.pace(items.entries(), async ([index, item]) => {
        const at = isList(member) ? pointerTo(here, index) : here;
        if (meaning && typeof item === "string" && item !== "") await this.follow(base, item, meaning, locate(at));
        else if (HOLDERS.includes(name)) await this.scan(base, item, at, locate);
      });
    });
  }

  private async follow(base: string, text: string, meaning: Meaning, place: Place): Promise<void> {
    const inline = /\n|: /.test(text) && !/^\S+:\/\//.test(text);
    if (meaning === "inline patch" || (inline && (meaning === "patch" || meaning === "plugin"))) {
      const { documents, diagnostics } = readYaml(place.file, text);
      // kustomize refuses the other faults of a patch itself, but would read `!Passw0rd` as a tag with no value.
      const faults = diagnostics.filter(({ code }) => meaning === "plugin" || code === "UnknownTag");
      this.found.diagnostics.push(...faults.map((fault) => ({ ...fault, ...place })));
      for (const { value } of meaning === "plugin" ? documents : []) await this.scan(base, value, "", () => place);
      return;
    }
    const path = meaning === "content" ? text.slice(text.indexOf("=") + 1) : text;
    if (/:\/\/|^git::|^[\w.-]+@[\w.-]+[:/]|^github\.com[:/]/i.test(path)) {
      const message = "pawl fetches no remote bases: a commit must say all that it applies. Commit a copy.";
      return this.refuse(place, "RemoteBase", message);
    }
    const target = await this.repository.resolve(base, path, this.followed);
    if (target.type === "file") return this.takeAs(base, target.path, meaning);
    if (target.type === "folder" && meaning === "plugin") {
      // Its output could name any path, and is not known until it has run.
      const message = "pawl takes generators and transformers from files, not folders. List the files.";
      return this.refuse(place, "KustomizeFailed", message);
    }
    if (target.type === "folder" && this.kustomizationsIn(target.path).length > 0) return this.enter(target.path);
    const fault = target.type === "folder" ? "is a folder with no kustomization" : DEAD_ENDS[target.type];
    this.refuse(place, "KustomizeFailed", `${quote(path)} ${fault}.`);
  }

  private async takeAs(base: string, file: string, meaning: Role | "plugin" | "file"): Promise<void> {
    await this.take(file);
    if (meaning === "file") return;
    if (meaning !== "plugin") this.found.roles.set(file, meaning);
    else if (!this.scannedPlugins.has(`${base} ${file}`)) {
      this.scannedPlugins.add(`${base} ${file}`);
      await this.scanFile(base, file);
    }
  }

  private refuse(place: Place, code: string, message: string): void {
    this.found.diagnostics.push({ severity: "error", code, message, ...place });
  }
}
