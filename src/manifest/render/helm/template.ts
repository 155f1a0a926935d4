import { isUtf8 } from "node:buffer";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Capabilities } from "../../../api/capabilities.ts";
import type { Diagnostic, Place } from "../../../api/diagnostic.ts";
import { canonicalJson, isList, isObject, type Json, stringAt } from "../../../api/json.ts";
import { MAX_RENDER_BYTES } from "../../findings/limits.ts";
import { quote } from "../../findings/report.ts";
import { decodeText } from "../../read/text.ts";
import { readYaml } from "../../read/yaml.ts";
import { mapText } from "../json-tree.ts";
import { inPrivateFolder, runProgram } from "../program.ts";
import { failed, type Output } from "../renderer.ts";
import type { AssembledChart } from "./assemble.ts";
import { releaseFile, withItsRevision } from "./dot-release.ts";
import { explainFailure, fieldsInTemplate, templateFile } from "./explain.ts";
import { helmMissing, type Release } from "./release.ts";
import { type Responder, withServer } from "./server.ts";
import { type Tapping, withTaps } from "./taps.ts";
import type { Values } from "./values.ts";

/** A release with its chart and values read. */
export interface Staged {
  readonly release: Release;
  readonly capabilities: Capabilities;
  readonly chart: AssembledChart;
  readonly values: Values;
  /** The kinds that it renders and the cluster lacks, which Helm insists on knowing. Renders add to it. */
  readonly unserved: Set<string>;
}

export interface Variant {
  readonly values: Json | undefined;
  readonly revision: number;
  readonly tapping: Tapping;
  /** Its values and other files are tapped too, for a chart that draws in what it passes to `tpl`. */
  readonly deep?: boolean;
  /** Dummies need not fit the chart's schema. */
  readonly dummies?: boolean;
  /** A new one for each start of Helm. */
  responder(): Responder;
}

const majors = new Map<string | undefined, Promise<string | undefined>>();

/** Helm 3 asks a server what it serves only under a flag that Helm 4 refuses. */
async function isHelm3(cwd: string): Promise<boolean> {
  const ask = async () => {
    const exit = await runProgram("helm", ["version", "--short"], { cwd, env: { HOME: cwd, HELM_NO_PLUGINS: "1" } });
    return exit.type === "done" ? String(exit.stdout) : undefined;
  };
  const version = majors.get(process.env.PATH) ?? ask();
  majors.set(process.env.PATH, version);
  if ((await version) === undefined) majors.delete(process.env.PATH);
  return (await version)?.startsWith("v3.") ?? false;
}

function copyOf({ chart }: Staged, { revision, tapping, deep }: Variant): (readonly [string, Uint8Array | string])[] {
  const files = [...chart.files].map(([path, { bytes }]) => {
    const isTemplate = TEMPLATE.test(path) || (deep && isUtf8(bytes) && !/(^|\/)crds\//.test(path));
    if (!isTemplate || !isUtf8(bytes)) return [path, bytes] as const;
    const text = withTaps(path, String(Buffer.from(bytes)), tapping);
    return [path, TEMPLATE.test(path) ? withItsRevision(path, text, revision) : text] as const;
  });
  return [...files, releaseFile(chart, revision)].map(([path, content]) => [`${CHART_FOLDER}/${path}`, content]);
}

const CHART_FOLDER = "chart";
const TEMPLATE = /(^|\/)templates\//;
const MAX_STARTS = 4;
const UNSERVED = /no matches for kind "([^"]+)" in version "([^"]+)"/g;

/** Runs `helm template` with no credentials, no plugins, an empty home and a stand-in for the cluster: the chart may be anybody's. */
export function template(staged: Staged, variant: Variant): Promise<Output> {
  const { release, capabilities, chart, unserved } = staged;
  const { values = {}, tapping, deep } = variant;
  const input = canonicalJson(deep ? mapText(values, (text) => withTaps("values", text, tapping)) : values);
  const served = () => ({
    version: release.kubeVersion ?? capabilities.version,
    apis: [...capabilities.apis, ...(release.apiVersions ?? []), ...unserved],
  });
  return inPrivateFolder(copyOf(staged, variant), async (root) => {
    const args = [
      "template",
      "--dry-run=server",
      // Or Helm would ask for each object that it has rendered.
      "--is-upgrade",
      "--disable-openapi-validation",
      `--namespace=${release.namespace}`,
      ...((await isHelm3(root)) ? ["--validate"] : []),
      ...(release.withoutCrds ? [] : ["--include-crds"]),
      ...(release.withoutHooks ? ["--no-hooks"] : []),
      ...(release.withoutTests ? ["--skip-tests"] : []),
      ...(variant.dummies ? ["--skip-schema-validation"] : []),
      "--values=-",
      "--",
      release.name,
      join(root, CHART_FOLDER),
    ];
    const KUBECONFIG = join(root, "kubeconfig");
    // Collecting garbage less often saves a seventh of Helm's time, and the limit on its memory still holds.
    const limits = { HELM_BURST_LIMIT: "100000", GOGC: "400", GOMEMLIMIT: `${MAX_RENDER_BYTES / 2}` };
    const env = {
      HOME: join(root, "home"),
      KUBECONFIG,
      // Helm looks up all kinds twice for each object. It keeps only that list here, and no answer to a template.
      KUBECACHEDIR: join(root, "discovery"),
      HELM_NO_PLUGINS: "1",
      TZ: "UTC",
      ...limits,
    };
    for (let starts = 1; ; starts++) {
      const known = served();
      const exit = await withServer(known, variant.responder(), (kubeconfig) => {
        writeFileSync(KUBECONFIG, kubeconfig, { mode: 0o600 });
        return runProgram("helm", args, { cwd: root, env, input, memory: MAX_RENDER_BYTES });
      });
      if (exit.type === "missing") return failed(helmMissing(release.place));
      if (exit.type === "done") {
        const text = decodeText(release.place.file, exit.stdout);
        if (typeof text === "string") return traced(text, staged);
        return failed(inOutput(text, "its output", release, release.place));
      }
      const lacking = [...exit.said.matchAll(UNSERVED)].map(([, kind, apiVersion]) => `${apiVersion}/${kind}`);
      if (lacking.every((api) => known.apis.includes(api)) || starts === MAX_STARTS)
        return failed(...explainFailure(exit.said, release, chart, staged.values));
      for (const api of lacking) unserved.add(api);
    }
  });
}

function inOutput({ severity, code, message }: Diagnostic, what: string, release: Release, place: Place): Diagnostic {
  return { severity, code, message: `Chart ${release.name}, in ${what}: ${message}`, ...place };
}

/** Each document at the template that made it, or at the release if that is not in the repository. */
export function traced(output: string, { release, chart }: Staged): Output {
  const headings = output
    .split("\n")
    .flatMap((text, index) => (text.startsWith("# Source: ") ? { line: index + 1, name: text.slice(10) } : []));
  const nameAt = (line = 0) => headings.findLast((heading) => heading.line < line)?.name ?? "";
  const yaml = readYaml(release.place.file, output, "last");
  const diagnostics = yaml.diagnostics.map((diagnostic) => {
    const name = nameAt(diagnostic.line);
    const file = templateFile(chart, name)?.file;
    const place = file === undefined ? release.place : { file, line: 1, column: 1 };
    return inOutput(diagnostic, `the output of ${name}`, release, place);
  });
  const documents = yaml.documents.map(({ value: written, place: { line } }) => {
    const value = withLastVariables(written, (variable) => {
      const message = `The variable ${quote(variable)} is set twice, and its last value counts.`;
      const warning = { severity: "warning", code: "DuplicateName", message } as const;
      diagnostics.push(inOutput(warning, `the output of ${nameAt(line)}`, release, release.place));
    });
    const source = templateFile(chart, nameAt(line));
    const fromCrds = /^[^/]+(\/charts\/[^/]+)*\/crds\//.test(nameAt(line));
    if (!source) return { value, fromCrds, place: release.place, fields: () => ({}) };
    const place = { file: source.file, line: startOf(source.text, stringAt(value, "kind")), column: 1 };
    return { value, fromCrds, place, fields: () => fieldsInTemplate(value, place, source.text) };
  });
  return { documents, diagnostics };
}

/** Charts let their users override a variable by repeating it, which server-side apply refuses. */
function withLastVariables(value: Json, warn: (name: string) => void): Json {
  if (isList(value)) return value.map((item) => withLastVariables(item, warn));
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([key, member = null]) => {
    if (key !== "env" || value.image === undefined || !isList(member)) return [key, withLastVariables(member, warn)];
    const names = member.map((item) => stringAt(item, "name"));
    const last = member.filter((_, index) => {
      const name = names[index];
      const overridden = name !== undefined && names.lastIndexOf(name) > index;
      if (overridden) warn(name);
      return !overridden;
    });
    return [key, last];
  });
  return Object.fromEntries(members);
}

/** The first line of the template's document of this kind. */
function startOf(template: string, kind: string | undefined): number {
  const lines = template.split(/\r?\n/);
  return lines.slice(0, Math.max(0, lines.indexOf(`kind: ${kind}`))).lastIndexOf("---") + 2;
}
