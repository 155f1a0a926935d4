import { describe, expect, it } from "vitest";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { SOURCES } from "../../support/properties/gated-slips.ts";
import { useRenderers } from "../../support/renderers.ts";
import { plainProject } from "../../support/sites/plain-project.ts";

useRenderers();
const [CHART, OVERLAY] = [SOURCES["a Chart"], SOURCES["an overlay"]];
const SERVER = "database/templates/server.yaml";
const counting = (expression, before = "") => ({
  ...CHART,
  [SERVER]: before + databaseChart()[SERVER].replace(".Values.replicaCount", expression),
  "common.yaml": "",
});

const WEB = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
`;
const sizes = (db, web) =>
  JSON.stringify({
    resources: ["../base", "web.yaml"],
    patches: [
      { path: "size.yaml", target: { kind: "StatefulSet", name: db } },
      { patch: `- {op: add, path: /spec/replicas, value: ${web}}`, target: { name: "web" } },
    ],
  });

/** Deploys three replicas, commits each change, and returns the last run and how many claims are left. */
async function after(onFinished, sound, ...changes) {
  const project = await plainProject("counts", onFinished);
  project.repository.commit(sound);
  let output = await project.reconcile();
  for (const change of changes) {
    project.repository.commit(change);
    ({ output } = await project.run("reconcile", "--timeout", "120s"));
  }
  const claims = await project.api.list(project.path("persistentvolumeclaims"));
  return [claims.filter(({ metadata }) => !metadata.deletionTimestamp).length, output];
}

describe.concurrent("a scale-in that deletes claims", () => {
  const slip = { "values.yaml": CHART["values.yaml"].replace("replicaCount", "replicacount") };
  it.for([
    [
      "a value that was written and unused",
      {
        ...counting(".Values.primary.replicaCount | default .Values.replicaCount"),
        "values.yaml": "{replicaCount: 2, primary: {replicaCount: 3}}",
      },
      { "values.yaml": "{replicaCount: 2, primary: {replicacount: 3}}" },
    ],
    [
      "a patch of another object",
      { ...OVERLAY, "prod/web.yaml": WEB, "prod/kustomization.yaml": sizes("db", 2) },
      { "prod/kustomization.yaml": sizes("dbx", 1) },
    ],
    [
      "a slip that was held before the takeover",
      { ...CHART, "workload.yaml": "" },
      slip,
      { "workload.yaml": CHART["workload.yaml"] },
    ],
    [
      "a slip in the commit of the takeover",
      { ...CHART, "workload.yaml": "" },
      { ...slip, "workload.yaml": CHART["workload.yaml"] },
    ],
  ])("is held if its count comes from %s", async ([_, ...commits], { onTestFinished }) => {
    expect(await after(onTestFinished, ...commits)).toEqual([3, expect.stringContaining("PruneHeld")]);
  });

  it("goes ahead for an edited count, also where the chart holds that against another value", async ({
    onTestFinished,
  }) => {
    const limit =
      '{{- if or (gt .Values.minIsr .Values.replicaCount) (gt .Values.replicaCount 3.0) }}{{ fail "no" }}{{ end }}\n';
    const sound = { ...counting(".Values.replicaCount", limit), "values.yaml": "{minIsr: 2, replicaCount: 3}" };
    expect(await after(onTestFinished, sound, { "values.yaml": "{minIsr: 2, replicaCount: 2}" })).toEqual([
      2,
      expect.stringContaining("Converged"),
    ]);
  });
});
