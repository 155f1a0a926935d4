import { posix } from "node:path";
import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import type { Diagnostic, Place } from "../../../api/diagnostic.ts";
import { messageOf } from "../../../api/failure.ts";
import type { Json } from "../../../api/json.ts";
import { MAX_CHART_BYTES, MAX_CHART_FILES } from "../../findings/limits.ts";
import { childPath, parentPath } from "../../read/tree.ts";
import { entriesOf } from "../json-tree.ts";
import type { Surroundings } from "../renderer.ts";
import { download } from "./download.ts";
import type { ChartSources } from "./gather.ts";

/** A chart as plain files. Archives are unpacked here, so that Helm reads nothing that has not been looked at. */
export interface AssembledChart {
  readonly files: Map<string, ChartFile>;
  readonly diagnostics: Diagnostic[];
}

export interface ChartFile {
  readonly bytes: Uint8Array;
  /** Its path in the repository, if it has one. */
  readonly source?: string;
}

export async function assemble(
  sources: ChartSources,
  place: Place,
  surroundings: Pick<Surroundings, "repository" | "env" | "downloads">,
): Promise<AssembledChart> {
  const chart: AssembledChart = { files: new Map(), diagnostics: [] };
  const note = (severity: Diagnostic["severity"], code: string, message: string) =>
    chart.diagnostics.push({ severity, code, message, ...place });
  let room = MAX_CHART_BYTES;

  const add = async (path: string, file: ChartFile): Promise<void> => {
    room -= file.bytes.length;
    if (room < 0 || chart.files.size >= MAX_CHART_FILES) throw new RangeError();
    if (path === "" || /(^|\/)charts\/[^/]+\.tgz$/i.test(path)) return unpack(path, file.bytes);
    const schema = /(^|\/)values\.schema\.json$/i.test(path) ? selfContained(file.bytes) : file.bytes;
    if (schema) chart.files.set(path, { ...file, bytes: schema });
    else note("notice", "SchemaSkipped", `Values are not checked against ${path}: it is no self-contained schema.`);
  };

  const unpack = async (path: string, archive: Uint8Array): Promise<void> => {
    const entries = await unpackTar(gunzipSync(archive, { maxOutputLength: room + 1 }));
    const [top = ""] = entries[0]?.header.name.split("/") ?? [];
    // Helm calls a dependency's templates by its name, and errors are traced by that.
    const named = childPath(parentPath(path), top);
    const isFree = /^\w[\w.-]*$/.test(top) && !chart.files.has(`${named}/Chart.yaml`);
    const folder = path !== "" && isFree ? named : path.slice(0, -".tgz".length);
    for (const { header, data } of entries) {
      if (header.type !== "file") continue;
      const steps = header.name.split(/[\\/]/).slice(1);
      if (steps.length === 0 || steps.includes("..")) throw new Error("an archive has a file outside its chart");
      await add(posix.join(folder, ...steps), { bytes: data ?? new Uint8Array() });
    }
  };

  try {
    for (const [path, { path: source }] of sources.files) {
      await add(path, { bytes: await surroundings.repository.tree.read(source), source });
    }
    for (const [path, remote] of sources.remotes) {
      const bytes = await download(remote, surroundings);
      if (bytes instanceof Uint8Array) await add(path, { bytes });
      else chart.diagnostics.push(bytes);
    }
  } catch (error) {
    const limit = `it is over the limit of ${MAX_CHART_BYTES / 2 ** 20} MiB or ${MAX_CHART_FILES} files`;
    note("error", "HelmChart", `The chart cannot be read: ${error instanceof RangeError ? limit : messageOf(error)}.`);
  }
  return chart;
}

const DIALECT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/20(19-09|20-12)\/)?schema#?$/;

/** Helm would fetch any URL, and read any file, that a schema refers to. */
function selfContained(bytes: Uint8Array): Uint8Array | undefined {
  const reachesOut = (value: Json | undefined): boolean =>
    entriesOf(value).some(([key, member]) => {
      if (typeof member !== "string") return reachesOut(member);
      return key === "$schema" ? !DIALECT.test(member) : /^\$\w*ref$/i.test(key) && !member.startsWith("#");
    });
  try {
    const schema: Json = JSON.parse(new TextDecoder().decode(bytes));
    // Written again, so that Helm sees what was checked, even where a key is repeated.
    return reachesOut(schema) ? undefined : Buffer.from(JSON.stringify(schema));
  } catch {
    return undefined;
  }
}
