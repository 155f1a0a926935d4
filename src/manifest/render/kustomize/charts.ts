import { posix } from "node:path";
import { type Diagnostic, originAt, placeOf } from "../../../api/diagnostic.ts";
import { at, isList, isObject, type Json, objectAt, stringAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { quote, reporter } from "../../findings/report.ts";
import { suggestion } from "../../findings/suggest.ts";
import type { Folders } from "../../read/folders.ts";
import { parentPath } from "../../read/tree.ts";
import type { Release } from "../helm/release.ts";
import { changeAt } from "../json-tree.ts";
import { fieldOf, itemsOf, keyIn, type Layer } from "./gather.ts";
import type { Input } from "./inputs.ts";

const FIELDS = [
  ...["name", "repo", "version", "releaseName", "namespace", "kubeVersion", "apiVersions", "debug", "devel"],
  ...["valuesFile", "valuesInline", "valuesMerge", "additionalValuesFiles", "includeCRDs", "skipHooks", "skipTests"],
];
const MERGES = ["merge", "override", "replace"];

/** kustomize never sees these entries, and a slip that is passed over would deploy the chart with its defaults. */
export function checkReleases({ fields, origin }: Layer): readonly Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const report = reporter(origin, diagnostics);
  for (const [index, entry] of itemsOf(fields, "helmCharts").entries()) {
    for (const [key, value] of Object.entries(objectAt(entry))) {
      const fault = faultOf(key, value ?? null);
      if (fault) report(pointerTo(`/${keyIn(fields, "helmCharts")}/${index}`, key), fault.code, fault.message);
    }
  }
  return diagnostics;
}

function faultOf(key: string, value: Json): Pick<Diagnostic, "code" | "message"> | undefined {
  const field = FIELDS.find((one) => one.toLowerCase() === key.toLowerCase());
  const wrongType = (type: string) => ({ code: "WrongType", message: `${key} must be ${type}.` });
  if (!field) {
    const hint = key === "nameTemplate" ? " Use releaseName." : suggestion(key, FIELDS);
    return { code: "UnknownField", message: `pawl knows no field ${quote(key)} in helmCharts.${hint}` };
  }
  if (value === null) return undefined;
  if (field === "valuesInline") return isObject(value) ? undefined : wrongType("a map");
  if (field === "additionalValuesFiles" || field === "apiVersions")
    return isList(value) ? undefined : wrongType("a list");
  if (/^(include|skip)/.test(field)) return typeof value === "boolean" ? undefined : wrongType("true or false");
  if (typeof value === "object") return wrongType("a single value");
  if (field !== "valuesMerge" || value === "" || MERGES.includes(String(value))) return undefined;
  return {
    code: "InvalidValue",
    message: `${key} cannot be ${quote(String(value))}.${suggestion(String(value), MERGES)}`,
  };
}

/** The releases that a kustomization lists under `helmCharts`, read as kustomize reads them. */
export async function releasesOf(layer: Layer, repository: Folders, defaultNamespace: string): Promise<Release[]> {
  const { folder: from, fields, origin } = layer;
  const home = String(fieldOf(fieldOf(fields, "helmGlobals"), "chartHome") ?? "charts");
  const releases = itemsOf(fields, "helmCharts").map(async (entry, index): Promise<Release> => {
    const pointer = `/${keyIn(fields, "helmCharts")}/${index}`;
    const place = placeOf(origin, pointer);
    const text = (name: string) => fieldOf(entry, name)?.toString() || undefined;
    const [name = "", repo, version = ""] = [text("name"), text("repo"), text("version")];
    const path = posix.join(home, repo && version ? `${name}-${version}` : "", name);
    const isCommitted = (await repository.resolve(from, path)).type === "folder";
    const file = (path: Json) => ({ path: String(path), from, place });
    const inline = {
      values: objectAt(fieldOf(entry, "valuesInline")),
      origin: originAt(origin, `${pointer}/valuesInline`),
    };
    const base = [text("valuesFile")].flatMap((path) => (path ? file(path) : []));
    // With "merge" the file wins, and that is the chart's own if none is named.
    const defaults = base.length === 0 && isCommitted ? [file(`${path}/values.yaml`)] : base;
    const order = { replace: [inline], merge: [inline, ...defaults] }[text("valuesMerge") ?? ""];
    return {
      name: text("releaseName") ?? "release-name",
      namespace: text("namespace") ?? fieldOf(fields, "namespace")?.toString() ?? defaultNamespace,
      place,
      chart: repo && !isCommitted ? { repository: repo, name, version, place } : { path, from, place },
      values: [...(order ?? [...base, inline]), ...itemsOf(entry, "additionalValuesFiles").map(file)],
      templateOnly: true,
      withoutCrds: fieldOf(entry, "includeCRDs") !== true,
      withoutHooks: fieldOf(entry, "skipHooks") === true,
      withoutTests: fieldOf(entry, "skipTests") === true,
      kubeVersion: text("kubeVersion"),
      apiVersions: itemsOf(entry, "apiVersions").map(String),
    };
  });
  return Promise.all(releases);
}

/** A Chart's paths start at the base or patch that wrote them. In the output they must start at `folder`. */
export function withChartPathsFrom(folder: string, inputs: readonly Input[], object: Json): Json {
  const isChart = (value: Json | undefined) =>
    at(value, "kind") === "Chart" && at(value, "apiVersion") === "pawl.dev/v1";
  if (!isChart(object)) return object;
  const pathsOf = (chart: Json) => [stringAt(chart, "spec", "path"), at(chart, "spec", "valuesFiles")].flat();
  const rebase = (path: Json): Json => {
    const writers = inputs.filter(({ documents }) =>
      documents?.some((chart) => isObject(chart) && isChart(chart) && pathsOf(chart).includes(path)),
    );
    // Where a base and its overlay write the same text, the overlay's is in force.
    const writer = writers.find((input) => parentPath(input.path) === folder) ?? writers[0];
    return writer ? posix.relative(`/${folder}`, `/${parentPath(writer.path)}`).replace(/.$/, "$&/") + path : path;
  };
  const rebased = changeAt(object, ["spec", "path"], rebase);
  return changeAt(rebased, ["spec", "valuesFiles"], (paths) => (isList(paths) ? paths.map(rebase) : paths));
}
