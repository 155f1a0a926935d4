import { expect, it } from "vitest";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { chart, useRenderers } from "../../support/renderers.ts";
import { chartProject } from "../../support/sites/chart-project.ts";

useRenderers();

it("credits the commit that changed a chart's values, and takes its password for no change", async ({
  onTestFinished,
}) => {
  const project = await chartProject("credits", onTestFinished);
  const { repository } = project;
  const values = (image) => ({ "values.yaml": JSON.stringify({ image, auth: { enabled: true } }) });
  const workload = {
    apiVersion: "pawl.dev/v1",
    kind: "Workload",
    metadata: { name: "bus" },
    spec: { statefulSet: "bus" },
  };
  repository.commit({
    ...databaseChart(),
    ...values("db:1"),
    "chart.json": JSON.stringify(chart({ path: "database", valuesFiles: ["values.yaml"] })),
    "workload.json": JSON.stringify(workload),
  });
  await project.reconcile();
  repository.commit({ "NOTES.md": "1" });
  await project.reconcile();
  repository.commit({ "NOTES.md": "2" });
  const upgrade = repository.commit(values("db:2"));
  repository.commit({ "NOTES.md": "3" });
  await project.reconcile();
  expect(project.status().rollouts).toMatchObject([
    { state: "Converged" },
    { state: "Converged", commits: [{ id: upgrade }] },
  ]);
  await project.expectQuietRun();
  await project.expectNowhere((await project.secret("bus-auth")).root);
});
