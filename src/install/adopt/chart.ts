import { posix, relative, resolve, sep } from "node:path";
import type { AdoptedRelease } from "../../api/adoption.ts";
import { Failure } from "../../api/failure.ts";
import { at, isObject, type Json, sameJson } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { type Draft, failure } from "../../manifest/edit/draft.ts";
import { addManifest } from "../../manifest/edit/new-workload.ts";
import { Folders } from "../../manifest/read/folders.ts";
import { ancestors, childPath, SOPS_RULES, treePath } from "../../manifest/read/tree.ts";
import { readYamlBytes, toYaml } from "../../manifest/read/yaml.ts";
import { assemble } from "../../manifest/render/helm/assemble.ts";
import { gatherChart } from "../../manifest/render/helm/gather.ts";
import type { LocalChart, RemoteChart } from "../../manifest/render/helm/release.ts";
import { entriesOf } from "../../manifest/render/json-tree.ts";
import type { Installed } from "./release.ts";
import { encrypt, splitValues } from "./values.ts";

/** Adds to `folder` the Chart of an installed release, and its values. `repository` is a URL, or a path from here. */
export async function addChart(
  { draft, root }: { readonly draft: Draft; readonly root: string },
  folder: string,
  installed: Installed,
  repository: string,
): Promise<Pick<AdoptedRelease, "encrypted" | "leftToSecret">> {
  const chart = locate(root, folder, installed, repository);
  await refuseAnother(draft, chart, installed);

  const split = splitValues(installed.values, installed.objects);
  const secretsFile = childPath(folder, "secrets.yaml");
  const { env = process.env } = draft.options;
  const ciphertext =
    split.secrets.length > 0 && (await encrypt(split, root, secretsFile, await sopsRules(draft, folder), env));
  await draft.add(childPath(folder, "values.yaml"), toYaml(split.plain));
  if (ciphertext) await draft.add(secretsFile, ciphertext);
  const source =
    "path" in chart
      ? { path: chart.path }
      : { repository: chart.repository, chart: chart.name, version: chart.version };
  await addManifest(draft, childPath(folder, "release.yaml"), {
    apiVersion: "pawl.dev/v1",
    kind: "Chart",
    metadata: { name: installed.name, namespace: installed.namespace },
    spec: { ...source, valuesFiles: ciphertext ? ["values.yaml", "secrets.yaml"] : ["values.yaml"] },
  });
  const paths = split.secrets.map(({ path }) => path.join("."));
  return ciphertext ? { encrypted: paths, leftToSecret: [] } : { encrypted: [], leftToSecret: paths };
}

function locate(root: string, folder: string, { chart, version }: Installed, given: string): LocalChart | RemoteChart {
  const place = { file: childPath(folder, "release.yaml"), line: 1, column: 1 };
  if (/^\w+:\/\//.test(given)) {
    // `helm install` takes an OCI address with the chart's name at its end.
    const bare = given.replace(/\/+$/, "");
    const isNamed = bare.startsWith("oci:") && bare.endsWith(`/${chart}`);
    return { repository: isNamed ? bare.slice(0, -chart.length - 1) : bare, name: chart, version, place };
  }
  const path = treePath(relative(root, resolve(given)).replaceAll(sep, "/"));
  if (path === undefined)
    throw new Failure("--repository must be an https:// or oci:// address, or a chart inside this repository.");
  return { path: posix.relative(`/${folder}`, `/${path}`) || ".", from: folder, place };
}

/** The nearest `.sops.yaml`, as sops would find it from that folder. */
function sopsRules(draft: Draft, folder: string): Promise<string | undefined> {
  return draft.firstOf([folder, ...ancestors(folder).reverse()].map((each) => childPath(each, SOPS_RULES)));
}

/** A mirror, a fork or an edited copy has the same name and version, and would change the database at the first run. */
async function refuseAnother(draft: Draft, chart: LocalChart | RemoteChart, installed: Installed): Promise<void> {
  const [repository, { env = process.env, downloads }] = [new Folders(draft), draft.options];
  const sources = await gatherChart(repository, chart);
  const { files, diagnostics } = await assemble(sources, chart.place, { repository, env, downloads });
  const errors = [...sources.diagnostics, ...diagnostics].filter(({ severity }) => severity === "error");
  if (errors.length > 0)
    throw failure(
      "Nothing was written, because the chart cannot be read:",
      errors.map(({ message }) => message),
    );

  const parsed = (name: string) =>
    readYamlBytes(name, files.get(name)?.bytes ?? new Uint8Array(), "last").documents[0]?.value;
  const about = parsed("Chart.yaml");
  const differing = [
    ...(at(about, "name") === installed.chart && String(at(about, "version")) === installed.version
      ? []
      : ["Chart.yaml"]),
    ...(hasAll(installed.defaults, parsed("values.yaml") ?? {}, installed.values) ? [] : ["values.yaml"]),
    ...[...installed.files].filter(([name, bytes]) => !isSame(bytes, files.get(name)?.bytes)).map(([name]) => name),
    ...[...files.keys()].filter(
      (name) => /^templates\/(.*\/)?[^.][^/]*\.(ya?ml|tpl)$/.test(name) && !installed.files.has(name),
    ),
  ];
  if (differing.length === 0) return;
  throw new Failure(
    `Nothing was written: release ${keyOf(installed)} was installed from another chart than the ${installed.chart} ${installed.version} at --repository. These files differ: ${differing.slice(0, 8).join(", ")}. Name the repository that it came from, or helm upgrade it to this chart first.${differing.includes("values.yaml") ? " Leave out --reuse-values, which keeps the defaults of the chart before." : ""}`,
  );
}

/** Helm drops a byte order mark as it loads a file. */
function isSame(recorded: Buffer, bytes: Uint8Array | undefined): boolean {
  return bytes !== undefined && new TextDecoder().decode(recorded) === new TextDecoder().decode(bytes);
}

/**
 * Helm's record may have more than the chart's file, from its dependencies, and leaves out what is null. A default that
 * a `given` value replaces is not compared, since `--reuse-values` records the earlier values as the chart's own.
 */
function hasAll(recorded: Json | undefined, written: Json | undefined, given: Json | undefined): boolean {
  if (given !== undefined && !(isObject(given) && isObject(written))) return true;
  if (!isObject(written)) return written === null || sameJson(recorded, written);
  return entriesOf(written).every(([key, value]) => hasAll(at(recorded, key), value, at(given, key)));
}
