import { devNull } from "node:os";
import { join } from "node:path";
import type { Capabilities } from "../../../api/capabilities.ts";
import type { Diagnostic, Place } from "../../../api/diagnostic.ts";
import { canonicalJson, isList, isObject, type Json, stringAt } from "../../../api/json.ts";
import { quote } from "../../findings/report.ts";
import { decodeText } from "../../read/text.ts";
import { readYaml } from "../../read/yaml.ts";
import { runProgram } from "../program.ts";
import { failed, type Output } from "../renderer.ts";
import type { AssembledChart } from "./assemble.ts";
import { explainFailure, fieldsInTemplate, templateFile } from "./explain.ts";
import { helmMissing, type Release } from "./release.ts";
import type { Values } from "./values.ts";

/** The folder of a private copy that holds the chart. */
export const CHART_FOLDER = "chart";

/** A release whose chart has been copied under `root`. */
export interface Staged {
  readonly root: string;
  readonly release: Release;
  readonly capabilities: Capabilities;
  readonly chart: AssembledChart;
  readonly values: Values;
}

export interface Variant {
  readonly values: Json | undefined;
  /** Dummies need not fit the chart's schema. */
  readonly dummies?: boolean;
  readonly timeZone?: string;
}

/** Runs `helm template` with no credentials, no cluster, no plugins and an empty home: the chart may be anybody's. */
export async function template(staged: Staged, { values, dummies, timeZone = "UTC" }: Variant): Promise<Output> {
  const { root, release, capabilities, chart } = staged;
  const apis = [...capabilities.apis, ...(release.apiVersions ?? [])];
  const args = [
    "template",
    `--namespace=${release.namespace}`,
    `--kube-version=${release.kubeVersion ?? capabilities.version}`,
    ...apis.map((api) => `--api-versions=${api}`),
    ...(release.withoutCrds ? [] : ["--include-crds"]),
    ...(release.withoutHooks ? ["--no-hooks"] : []),
    ...(release.withoutTests ? ["--skip-tests"] : []),
    ...(dummies ? ["--skip-schema-validation"] : []),
    "--values=-",
    "--",
    release.name,
    join(root, CHART_FOLDER),
  ];
  const env = { HOME: join(root, "home"), KUBECONFIG: devNull, HELM_NO_PLUGINS: "1", TZ: timeZone };
  const exit = await runProgram("helm", args, { cwd: root, env, input: canonicalJson(values) });
  if (exit.type === "missing") return failed(helmMissing(release.place));
  if (exit.type === "failed") return failed(...explainFailure(exit.said, release, chart, staged.values));
  const text = decodeText(release.place.file, exit.stdout);
  return typeof text === "string" ? traced(text, staged) : failed(inOutput(text, "its output", release, release.place));
}

function inOutput({ severity, code, message }: Diagnostic, what: string, release: Release, place: Place): Diagnostic {
  return { severity, code, message: `Chart ${release.name}, in ${what}: ${message}`, ...place };
}

/** Each document at the template that made it, or at the release if that is not in the repository. */
function traced(output: string, { release, chart }: Staged): Output {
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
    if (!source) return { value, place: release.place, fields: () => ({}) };
    const place = { file: source.file, line: startOf(source.text, stringAt(value, "kind")), column: 1 };
    return { value, place, fields: () => fieldsInTemplate(value, place, source.text) };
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
