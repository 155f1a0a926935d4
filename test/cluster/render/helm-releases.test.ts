import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { ROOT, scratch, startPawl } from "../../support/pawl.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { chartProject, filesUnder } from "../../support/sites/chart-project.ts";
import { lines } from "../../support/sites/plain-project.ts";
import { object, pod, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();
const cluster = sharedCluster();

/** The example, installed by Helm and then adopted, which must change nothing that runs. */
async function adopted(prefix: string, onFinished, edit = (template: string) => template) {
  const project = await chartProject(prefix, onFinished);
  const { repository, namespace, key } = project;
  const example = filesUnder(join(ROOT, "examples/chart"));
  const secrets = key.encrypt("secrets.yaml", "backupToken: first-token-7f3a");
  const template = "store/templates/statefulset.yaml";
  repository.commit({ ...example, [template]: edit(example[template]), "secrets.yaml": secrets });
  const hooks = await cluster.serveHooks(namespace, () => "loading:0");
  const install = ["install", "store", "store", "-f", "values.yaml", "--set", "backupToken=first-token-7f3a"];
  await project.helm(install);
  for (const ordinal of [0, 1, 2]) await cluster.podReady(namespace, `store-${ordinal}`);
  const running = async () => ({
    secret: await project.secret("store"),
    pods: await project.podUids(),
    revision: (await project.get("statefulsets", "store")).status.updateRevision,
  });
  const installed = await running();

  const adoption = lines(await project.livePlan());
  await project.reconcile();
  expect(await running()).toEqual(installed);
  const rotated = key.set(secrets, '["backupToken"]', "second-token-9c1e");
  return { project, example, adoption, hooks, rotated, password: installed.secret.password };
}

it.concurrent("adopts the example from helm install, and upgrades it through the gate", async ({ onTestFinished }) => {
  const { project, example, adoption, hooks, rotated, password } = await adopted("adopt", onTestFinished);
  expect(adoption.filter((line) => !/^(Adopt|Create PodDisruptionBudget) /.test(line))).toEqual([]);
  const requests = project.countRequests();
  await project.reconcile();
  expect(
    requests().filter(({ write, resource, subresource }) => write && resource !== "leases" && subresource !== "exec"),
  ).toEqual([]);

  const bumped = example["store/Chart.yaml"].replace("1.0.0", "1.1.0").replace("7.2", "7.4");
  project.repository.commit({ "store/Chart.yaml": bumped, "secrets.yaml": rotated });
  const { steps } = await project.plan();
  const inOrder = ["store-2", "store-1", "store-0"];
  expect(steps.filter(({ action }) => action === "Replace").map(({ instance }) => instance)).toEqual(inOrder);
  expect(steps.find(({ kind }) => kind === "Secret").diff).toEqual([{ path: "data.backup-token", hidden: true }]);
  expect(await project.comment()).toMatch(/3 to restart.*store-2.*store-1.*store-0.*redis:7\.4/s);

  const watcher = await cluster.watch(project.namespace);
  hooks.length = 0;
  await project.reconcile();
  await watcher.stop();
  expect([watcher.restarts(), watcher.mostDown(), hooks.length > 0]).toEqual([inOrder, 1, true]);
  expect(await project.secret("store")).toEqual({ password, "backup-token": "second-token-9c1e" });
  await project.expectNowhere(password, "first-token-7f3a", "second-token-9c1e");
});

it.concurrent("hides an encrypted value in a gated template, from before its adoption", async ({ onTestFinished }) => {
  const variable = "          env:\n            - { name: TOKEN, value: {{ .Values.backupToken }} }\n";
  const { project, rotated } = await adopted("inline", onTestFinished, (text) =>
    text.replace("          env:\n", variable),
  );
  project.repository.commit({ "secrets.yaml": rotated });
  expect(lines(await project.plan()).filter((line) => line.startsWith("Replace"))).toHaveLength(3);
  await project.reconcile();
  expect((await project.get("pods", "store-0")).spec.containers[0].env[0].value).toBe("second-token-9c1e");
  expect(lines(await project.plan())).toEqual([]);
  await project.expectNowhere("first-token-7f3a", "second-token-9c1e");
});

it.concurrent("sets a chart's random values once, and renders for the cluster's APIs", async ({ onTestFinished }) => {
  const project = await chartProject("random", onTestFinished);
  const asks =
    'apis: {{ .Capabilities.APIVersions.Has "apps/v1/StatefulSet" }} {{ .Capabilities.KubeVersion.Version }}';
  const files = (...more) =>
    chartFiles("app", {
      "a.yaml": `{{ $p := randAlpha 20 }}${dataTemplate("Secret", "p: {{ $p | b64enc }}", ...more)}---\n${dataTemplate("ConfigMap", "p: {{ $p }}", asks)}`,
    });
  project.repository.commit({ ...files(), "bus.yaml": yaml(chart({ path: "app" })) });
  await project.reconcile();
  const { p } = await project.secret("bus-app");
  const { gitVersion } = await project.api.get("/version");
  expect(p).toMatch(/^[A-Za-z]{20}$/);
  expect((await project.get("configmaps", "bus-app")).data).toEqual({ p, apis: `true ${gitVersion}` });

  project.repository.commit(files("q: {{ randAlpha 20 | b64enc }}"));
  expect(lines(await project.plan())).toEqual(["Update Secret bus-app"]);
  await project.reconcile();
  expect(await project.secret("bus-app")).toEqual({ p, q: expect.stringMatching(/^[A-Za-z]{20}$/) });

  project.repository.commit({ "app/templates/a.yaml": "{{ .Values.a.b }}" });
  expect(await project.reconcile(1)).toContain("app/templates/a.yaml:1");
  expect((await project.secret("bus-app")).p).toBe(p);
  await project.expectNowhere(p);
});

it.concurrent("runs a chart's hook before its upgrade, which a failure holds", async ({ onTestFinished }) => {
  const project = await chartProject("hook", onTestFinished);
  const job = object("batch/v1", "Job", "migrate-RANDOM", {
    metadata: { annotations: { "helm.sh/hook": "pre-upgrade" } },
    spec: { backoffLimit: 0, template: pod({ image: "failing:1" }, { restartPolicy: "Never" }) },
  });
  const files = (size) =>
    chartFiles("app", {
      "job.yaml": yaml(job).replace("RANDOM", "{{ randAlpha 6 | lower }}"),
      "a.yaml": dataTemplate("ConfigMap", `size: ${size}`, "drawn: {{ randAlpha 9 }}"),
    });
  const jobs = () => project.api.list(project.path("jobs"));
  project.repository.commit({ ...files("small"), "bus.yaml": yaml(chart({ path: "app" })) });
  await project.reconcile();
  expect(await jobs()).toEqual([]);

  project.repository.commit(files("large"));
  expect(await project.reconcile(1)).toMatch(/Job \S+migrate-\w{5}/);
  expect([(await jobs()).length, (await project.get("configmaps", "bus-app")).data.size]).toEqual([1, "small"]);
});

it.concurrent("rolls a Workload for an encrypted Secret, and holds both without the key", async ({
  onTestFinished,
}) => {
  const project = await chartProject("sops", onTestFinished);
  const { repository, key } = project;
  const secret = key.encryptData(
    yaml(object("v1", "Secret", "login", { stringData: { user: "admin-4d2b", password: "first-7f3a" } })),
  );
  const reads = workload({ template: pod({ envFrom: [{ secretRef: { name: "login" } }] }) });
  const other = (value) => yaml(object("v1", "ConfigMap", "other", { data: { value } }));
  repository.commit({ "secret.yaml": secret, "db.yaml": yaml(reads), "other.yaml": other("1") });
  await project.reconcile();
  const inPod = async () =>
    project.secret((await project.get("pods", "db-0-0")).spec.containers[0].envFrom[0].secretRef.name);
  expect([await project.secret("login"), await inPod()]).toEqual(
    Array(2).fill({ user: "admin-4d2b", password: "first-7f3a" }),
  );
  expect(lines(await project.plan())).toEqual([]);

  repository.commit({
    "secret.yaml": key.set(secret, '["stringData"]["password"]', "second-9c1e"),
    "other.yaml": other("2"),
  });
  const plan = await project.plan();
  expect(lines(plan).sort()).toEqual(["Replace Workload db", "Update ConfigMap other", "Update Secret login"]);
  expect(plan.steps.find(({ kind }) => kind === "Secret").diff).toEqual([{ path: "data.password", hidden: true }]);
  expect(plan.diagnostics).toMatchObject([{ code: "EncryptedValues", file: "secret.yaml" }]);

  const [pods, secrets] = [await project.podUids(), await project.api.list(project.path("secrets"))];
  expect(await project.reconcile(1, {})).toContain("sops could not decrypt secret.yaml");
  expect([await project.podUids(), await project.api.list(project.path("secrets"))]).toEqual([pods, secrets]);
  expect((await project.get("configmaps", "other")).data).toEqual({ value: "2" });

  await project.reconcile();
  expect((await inPod()).password).toBe("second-9c1e");
  await project.api.patch(project.path("secrets", "login"), { stringData: { password: "by hand" } });
  await project.reconcile();
  expect((await project.secret("login")).password).toBe("second-9c1e");
  await project.expectNowhere("admin-4d2b", "first-7f3a", "second-9c1e");
});

it.concurrent("lets the daemon decrypt the same commit once its key arrives", async ({ onTestFinished }) => {
  const project = await chartProject("late-key", onTestFinished);
  const secret = project.key.encryptData(yaml(object("v1", "Secret", "login", { stringData: { p: "first-7f3a" } })));
  project.repository.commit({ "secret.yaml": secret });
  const env = { SOPS_AGE_KEY_FILE: join(scratch(), "keys.txt") };
  const flags = ["--repo", project.repository.bare, "--listen", "0", "--poll", "2s", ...project.flags];
  const daemon = await startPawl(["run", ...flags], { env });
  onTestFinished(() => void daemon.child.kill("SIGKILL"));
  await until("the Secret to be held", () => daemon.seen.output.includes("sops could not decrypt"), 120_000);
  writeFileSync(env.SOPS_AGE_KEY_FILE, project.key.env.SOPS_AGE_KEY);
  expect(await until("the Secret", () => project.secret("login"), 120_000)).toEqual({ p: "first-7f3a" });
});
