import { createHash } from "node:crypto";
import { type Diagnostic, type Place, placeOf } from "../../../api/diagnostic.ts";
import { canonicalJson, isList, type Json, type JsonObject, objectsAt, stringAt } from "../../../api/json.ts";
import { MAX_CHART_FILES } from "../../findings/limits.ts";
import { quote } from "../../findings/report.ts";
import { DEAD_ENDS, type Folders } from "../../read/folders.ts";
import { childPath, type TreeEntry } from "../../read/tree.ts";
import { readYamlBytes, type YamlDocument } from "../../read/yaml.ts";
import { faultOfRemote, isExactVersion, type LocalChart, type RemoteChart } from "./release.ts";

/** Where the parts of a chart and its dependencies come from. Nothing has been downloaded yet. */
export interface ChartSources {
  /** By their paths in the chart. The empty path is an archive of the whole. */
  readonly files: Map<string, TreeEntry>;
  /** Each with the path of its archive in the chart. */
  readonly remotes: Map<string, RemoteChart>;
  /** The repository's folders that are part of it. */
  readonly folders: string[];
  readonly diagnostics: Diagnostic[];
}

export async function gatherChart(repository: Folders, chart: LocalChart | RemoteChart): Promise<ChartSources> {
  const gatherer = new Gatherer(repository);
  await gatherer.add(chart, "", []);
  const { files, diagnostics } = gatherer.sources;
  if (diagnostics.length === 0) await repository.tree.expect?.([...files.values()].map(({ path }) => path));
  return gatherer.sources;
}

class Gatherer {
  readonly sources: ChartSources = { files: new Map(), remotes: new Map(), folders: [], diagnostics: [] };
  private visits = 0;

  constructor(private readonly repository: Folders) {}

  /** `into` is the chart's folder within the outermost one. `trail` holds the folders on the way there. */
  async add(chart: LocalChart | RemoteChart, into: string, trail: readonly string[]): Promise<void> {
    const archive = into && `${into}.tgz`;
    if ("repository" in chart) {
      const fault = faultOfRemote(chart);
      if (fault) this.refuse(chart.place, fault);
      else this.sources.remotes.set(archive, chart);
      return;
    }
    const target = await this.repository.resolve(chart.from, chart.path);
    const refuse = (fault: string) => this.refuse(chart.place, `${quote(chart.path)} ${fault}.`);
    if (target.type === "file" && target.path.endsWith(".tgz")) this.sources.files.set(archive, target.entry);
    else if (!("path" in target)) refuse(DEAD_ENDS[target.type]);
    else if (!this.repository.list(target.path).includes("Chart.yaml")) refuse("is no folder with a Chart.yaml");
    else if (trail.includes(target.path)) refuse("is a dependency of itself");
    else {
      this.sources.folders.push(target.path);
      await this.repository.openBelow(target.path);
      await this.addFolder(target.path, into, []);
      if (this.visits > MAX_CHART_FILES) refuse(`has more than the limit of ${MAX_CHART_FILES} files`);
      else await this.addDependencies(target.path, into, [...trail, target.path]);
    }
  }

  /** Links are followed here, so that Helm meets none. */
  private async addFolder(folder: string, into: string, above: readonly string[]): Promise<void> {
    for (const name of this.repository.list(folder)) {
      if (++this.visits > MAX_CHART_FILES) return;
      const target = await this.repository.resolve(folder, name);
      const place = { file: childPath(folder, name), line: 1, column: 1 };
      if (target.type === "file") this.sources.files.set(childPath(into, name), target.entry);
      else if (target.type !== "folder") this.refuse(place, `This part of a chart ${DEAD_ENDS[target.type]}.`);
      else if ([...above, folder].includes(target.path)) this.refuse(place, `This ${DEAD_ENDS.circular}.`);
      else await this.addFolder(target.path, childPath(into, name), [...above, folder]);
    }
  }

  /** As `helm dependency build` does, for those that are not committed under `charts/`. */
  private async addDependencies(folder: string, into: string, trail: readonly string[]): Promise<void> {
    const metadata = await this.document(childPath(into, "Chart.yaml"));
    if (!metadata) return;
    const dependencies = objectsAt(metadata.value, "dependencies");
    const committed = [...this.sources.files.keys()];
    for (const [index, dependency] of dependencies.entries()) {
      const [name, repository] = [stringAt(dependency, "name") ?? "", stringAt(dependency, "repository") ?? ""];
      const stem = childPath(into, `charts/${name}`);
      const isIt = (path: string) => path.startsWith(stem) && /^(\/|-v?\d[^/]*\.tgz$)/.test(path.slice(stem.length));
      if (repository === "" || committed.some(isIt)) continue;
      const place = placeOf({ ...metadata.place, fields: metadata.fields() }, `/dependencies/${index}`);
      if (!/^\w[\w.-]*$/.test(name)) {
        this.refuse(place, "A dependency needs a name of letters, digits, dots and hyphens.");
      } else if (repository.startsWith("file://")) {
        await this.add({ path: repository.slice("file://".length), from: folder, place }, stem, trail);
      } else {
        const wanted = stringAt(dependency, "version") ?? "";
        const lock = isExactVersion(wanted) ? undefined : await this.document(childPath(into, "Chart.lock"));
        const version = isExactVersion(wanted) ? wanted : lockedVersion(dependencies, lock?.value, index);
        if (version) await this.add({ repository, name, version, place }, `${stem}-${version}`, trail);
        else this.refuse(place, `Chart.lock is missing or out of date. Run: helm dependency update ${folder || "."}`);
      }
    }
  }

  private async document(path: string): Promise<YamlDocument | undefined> {
    const file = this.sources.files.get(path)?.path;
    if (file === undefined) return undefined;
    const yaml = readYamlBytes(file, await this.repository.tree.read(file), "last");
    this.sources.diagnostics.push(...yaml.diagnostics);
    return yaml.documents[0];
  }

  private refuse(place: Place, message: string): void {
    this.sources.diagnostics.push({ severity: "error", code: "HelmChart", message, ...place });
  }
}

/** A lock holds a checksum of the dependencies that it was made for, and of its own, as Go writes them in JSON. */
function lockedVersion(dependencies: readonly JsonObject[], lock: Json | undefined, index: number): string | undefined {
  const fields = ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];
  const inGo = (dependency: JsonObject) => {
    const members = fields.flatMap((field) => {
      const value = dependency[field];
      const written = field === "version" && typeof value === "number" ? String(value) : value;
      const empty = !written || (isList(written) && written.length === 0);
      return empty && field !== "repository" ? [] : `"${field}":${canonicalJson(written ?? "")}`;
    });
    return `{${members.join()}}`.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  };
  const locked = objectsAt(lock, "dependencies");
  const checksum = createHash("sha256").update(`[[${dependencies.map(inGo)}],[${locked.map(inGo)}]]`);
  const current = stringAt(lock, "digest") === `sha256:${checksum.digest("hex")}`;
  return current ? stringAt(locked[index], "version") : undefined;
}
