import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { manifest } from "../support/manifests/plain-objects.ts";
import { scratch } from "../support/pawl.ts";
import { findTools, RENDERERS } from "../support/tools.ts";
import { application, OBJECTS_PER_FILE } from "./manifests.ts";
import { against, atMost, count, duration, inTurns, note, scaled, timed, times } from "./measure.ts";
import { benchCluster, type Defer } from "./project.ts";
import { beside, sideBySide } from "./runs.ts";

const ROUNDS = 5;

const heading = (apiVersion: string, kind: string) => `apiVersion: ${apiVersion}
kind: ${kind}
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "labels" . | nindent 4 }}
`;

/** A small chart: Helm spends most of its time on it in starting. */
function chart(name: string): Record<string, string> {
  const templates = {
    "_labels.tpl": '{{ define "labels" }}app: {{ .Release.Name }}{{ end }}',
    "account.yaml": heading("v1", "ServiceAccount"),
    "settings.yaml": `${heading("v1", "ConfigMap")}data: {{ toYaml .Values.settings | nindent 2 }}`,
    "secret.yaml": `${heading("v1", "Secret")}data:\n  password: {{ randAlphaNum 24 | b64enc }}`,
    "service.yaml": `${heading("v1", "Service")}spec: {clusterIP: None, selector: {app: {{ .Release.Name }} }}`,
    "server.yaml": `${heading("apps/v1", "StatefulSet")}spec:
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata:
      labels: {{ include "labels" . | nindent 8 }}
      annotations:
        checksum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
    spec: {containers: [{name: server, image: "server:1"}]}`,
  };
  return {
    [`${name}.yaml`]: JSON.stringify({
      apiVersion: "pawl.dev/v1",
      kind: "Chart",
      metadata: { name },
      spec: { path: name },
    }),
    [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
    [`${name}/values.yaml`]: `settings: {size: large, name: ${name}}\n`,
    ...Object.fromEntries(Object.entries(templates).map(([file, text]) => [`${name}/templates/${file}`, text])),
  };
}

/** One chart whose template repeats a file of four plain objects. */
async function largeChart(cluster: Awaited<ReturnType<typeof benchCluster>>) {
  const files = scaled(5000 / OBJECTS_PER_FILE);
  const project = await cluster.project({
    "large.yaml": JSON.stringify(manifest("pawl.dev/v1", "Chart", "large", { spec: { path: "large" } })),
    "large/Chart.yaml": "apiVersion: v2\nname: large\nversion: 1.0.0\n",
    "large/templates/all.yaml": `{{ range until ${files} }}\n---\n${application("app-N").replaceAll("app-N", "app-{{ . }}")}{{ end }}`,
  });
  await project.pawl(["reconcile", "--no-wait"], { codes: [0, 2] });
  await project.settled(files);
  await project.pawl(["reconcile"]);
  const [plan, idle] = await sideBySide(
    3,
    () => project.pawl(["plan", "--offline", "--exit-code"]),
    () => project.pawl(["reconcile"]),
  );
  const what = `an offline plan of a chart of ${count(files * OBJECTS_PER_FILE)} objects`;
  atMost(1, `${what}, in processor time against a run with no change`, plan.cpu / idle.cpu, beside(plan, idle));
}

export default async function charts(defer: Defer) {
  const [{ helm }, watch] = [await findTools(RENDERERS), scratch()];
  const started = join(watch, "started");
  writeFileSync(join(watch, "helm"), `#!/bin/sh\n: > "${started}"\nexec "${helm}" "$@"\n`, { mode: 0o755 });
  process.env.PATH = watch + delimiter + process.env.PATH;

  const names = times(scaled(20), (index) => `app${index}`);
  const cluster = await benchCluster(defer);
  const project = await cluster.project(Object.assign({}, ...names.map(chart)));
  const least = await cluster.project({ "a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}" });
  await least.pawl(["reconcile"]);
  note(`the first run of ${names.length} charts`, duration((await project.pawl(["reconcile"])).ms));
  assert(existsSync(started));
  rmSync(started);

  const renderAll = async () => {
    for (const name of names)
      await promisify(execFile)(helm, ["template", name, name], { cwd: project.repository.work });
  };
  const [ours, floor, theirs] = await inTurns(
    ROUNDS,
    ...[project, least].map((each) => async () => (await each.pawl(["reconcile"])).ms),
    () => timed(renderAll),
  );
  note("a run with no change of one ConfigMap", duration(floor));
  atMost(0, "runs of helm with no change", Number(existsSync(started)), `in ${ROUNDS} runs`);
  atMost(0.2, "a run with no change, as a share of helm template on each", ours / theirs, against(ours, theirs));
  await largeChart(cluster);
}
