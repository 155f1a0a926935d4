import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { chartProject } from "../../support/sites/chart-project.ts";
import { lines } from "../../support/sites/plain-project.ts";
import { claim, object, pod, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();
const cluster = sharedCluster();

const secret = (...lines) => dataTemplate("Secret", ...lines).replace("\ndata:", "\nstringData:");
const release = (values = {}, more = {}) => ({ "bus.yaml": yaml(chart({ path: "app", values, ...more })) });
const GATE = { "gate.yaml": yaml(workload({ template: undefined, statefulSet: "db" })) };

/** The StatefulSet `db`, which reads the chart's Secret. In `container`, a text between < and > is a template's action. */
function server({
  annotations = {},
  container = {},
  spec = {},
  volumes = [claim("data", "<.Values.size | default `1Gi`>")],
} = {}) {
  const labels = { app: "db" };
  const template = {
    metadata: { labels, annotations },
    ...pod({ envFrom: [{ secretRef: { name: "bus-app" } }], ...container }, spec),
  };
  const fields = {
    replicas: 2,
    serviceName: "db",
    selector: { matchLabels: labels },
    template,
    volumeClaimTemplates: volumes,
  };
  return JSON.stringify(object("apps/v1", "StatefulSet", "db", { spec: fields })).replace(/<(.*?)>/g, "{{ $1 }}");
}

it.concurrent("keeps a value wherever it is written, while the text around it follows git", async ({
  onTestFinished,
}) => {
  const project = await chartProject("around", onTestFinished);
  const { repository, key } = project;
  const template = (name) =>
    `{{ $p := randAlphaNum 12 }}{{ $h := randAlpha 9 | sha256sum | trunc 16 }}${secret(
      "url: sql://app:{{ $p }}@{{ .Values.host }}",
      "hashed: key={{ $h }} host={{ .Values.host }}",
      'htpasswd: {{ htpasswd "app" .Values.password }}',
      "proof: {{ print $p .Values.host | sha256sum }}",
      "escaped: p={{ randAscii 40 | urlquery }}@{{ .Values.host }}",
      "users: |",
      "  {{- range .Values.users }}",
      "  {{ . }} {{ randAlphaNum 14 }}",
      "  {{- end }}",
    ).replace(".Chart.Name", `"${name}"`)}`;
  const secrets = key.encrypt("secrets.yaml", "password: first-7f3a9c");
  const commit = (values, files = {}) =>
    repository.commit({ ...release(values, { valuesFiles: ["secrets.yaml"] }), ...files });
  commit(
    { host: "a", users: ["ann", "bob"] },
    { ...chartFiles("app", { "a.yaml": template("app") }), "secrets.yaml": secrets },
  );
  await project.reconcile();
  const first = await project.secret("bus-app");
  const [password] = /\w{12}(?=@)/.exec(first.url);
  const [ann, bob] = first.users.split("\n");

  commit({ host: "b", users: ["cy", "bob", "ann"] });
  expect(lines(await project.plan())).toEqual(["Update Secret bus-app"]);
  await project.reconcile();
  const second = await project.secret("bus-app");
  expect(second).toEqual({
    url: `sql://app:${password}@b`,
    hashed: first.hashed.replace("host=a", "host=b"),
    htpasswd: first.htpasswd,
    proof: createHash("sha256").update(`${password}b`).digest("hex"),
    escaped: first.escaped.replace(/a$/, "b"),
    users: expect.stringMatching(`^cy \\w{14}\n${bob}\n${ann}\n$`),
  });
  expect(first.users).not.toContain(second.users.slice(3, 17));

  // By hand, the text around a value is drift.
  await project.api.patch(project.path("secrets", "bus-app"), { stringData: { url: `sql://app:${password}@by-hand` } });
  repository.commit({ "secrets.yaml": key.set(secrets, '["password"]', "second-9c1e4b") });
  await project.reconcile();
  const third = await project.secret("bus-app");
  expect(third).toEqual({ ...second, htpasswd: expect.stringMatching(/^app:\$2a\$/) });
  expect(third.htpasswd).not.toBe(second.htpasswd);

  repository.commit({ "app/templates/a.yaml": template("renamed") });
  await project.reconcile();
  expect((await project.secret("bus-renamed")).url).toBe(second.url);
  await project.expectNowhere(password, ann.slice(4), "first-7f3a9c", "second-9c1e4b");
});

it.concurrent("restarts nothing for a larger volume, and holds what would draw a lost value again", async ({
  onTestFinished,
}) => {
  const project = await chartProject("growth", onTestFinished);
  const { repository, api } = project;
  const annotations = { "checksum/secret": "<include (print .Template.BasePath `/a.yaml`) . | sha256sum>" };
  const templates = {
    "a.yaml": secret('id: {{ if .Values.off }}""{{ else }}{{ .Values.id | default (randAlphaNum 22) }}{{ end }}'),
    "b.yaml": server({ annotations, container: { args: ["--token", "<randAlphaNum 16>"] } }),
  };
  repository.commit({ ...chartFiles("app", templates), ...release(), ...GATE });
  await project.reconcile();
  const running = async () => [await project.podUids(), (await project.get("statefulsets", "db")).spec.template];
  const [before, { id }] = [await running(), await project.secret("bus-app")];

  repository.commit(release({ size: "2Gi" }));
  expect(lines(await project.plan()).filter((line) => line.startsWith("Replace"))).toEqual([]);
  await project.reconcile();
  expect((await project.get("statefulsets", "db")).spec.volumeClaimTemplates[0].spec.resources.requests.storage).toBe(
    "2Gi",
  );
  expect(await running()).toEqual(before);

  repository.commit(release({ size: "2Gi", off: true }));
  expect(await project.reconcile(1)).toContain("removing the generated id is held");
  repository.revert();
  await project.reconcile();
  expect([await project.secret("bus-app"), await running()]).toEqual([{ id }, before]);

  await api.delete(project.path("secrets", "bus-app"));
  expect(await project.reconcile(1)).toMatch(/ValueLost[\s\S]*Restore the object from a backup/);
  expect((await project.plan()).diagnostics).toContainEqual(expect.objectContaining({ code: "ValueLost" }));
  expect(await project.get("secrets", "bus-app")).toBeUndefined();

  repository.commit({}, `Start afresh\n\nPawl-Allow-Prune: ${project.namespace}/bus-app`);
  await project.reconcile();
  expect((await project.secret("bus-app")).id).toMatch(new RegExp(`^(?!${id})\\w{22}$`));
  await project.expectNowhere(id, before[1].spec.containers[0].args[1]);
});

it.concurrent("guards a password with no Workload, for a claim that is mounted by its name", async ({
  onTestFinished,
}) => {
  const project = await chartProject("ungated", onTestFinished);
  const { repository } = project;
  const spec = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };
  const templates = {
    "a.yaml": `{{ $p := randAlphaNum 22 }}{{ if not .Values.off }}${secret("id: {{ $p }}")}---\n${dataTemplate("ConfigMap", "copy: {{ $p }}")}{{ end }}`,
    "b.yaml": `{{ if not .Values.off }}${server({ spec, volumes: [] })}{{ end }}`,
    "c.yaml": yaml(object("v1", "PersistentVolumeClaim", "data", claim("data"))),
  };
  repository.commit({ ...chartFiles("app", templates), ...release(), ...GATE });
  await project.reconcile();
  const { id } = await project.secret("bus-app");

  // Another object still has the value, so it is not gone.
  await project.api.delete(project.path("secrets", "bus-app"));
  await project.reconcile();
  expect(await project.secret("bus-app")).toEqual({ id });

  repository.commit({ "gate.yaml": null });
  await project.reconcile();
  repository.commit(release({ off: true }));
  expect(await project.reconcile(1)).toContain("has generated values that volumes were made with");
  expect(await project.secret("bus-app")).toEqual({ id });
});

it.concurrent("holds an installation over the claims of an earlier one", async ({ onTestFinished }) => {
  const project = await chartProject("leftover", onTestFinished);
  await project.api.create(project.path("persistentvolumeclaims"), claim("data-db-0"));
  const templates = { "a.yaml": secret("id: {{ .Values.id | default (randAlphaNum 22) }}"), "b.yaml": server() };
  project.repository.commit({ ...chartFiles("app", templates), ...release() });
  expect(await project.reconcile(1)).toContain("ValueLost");
  project.repository.commit(release({ id: "the-old-one" }));
  await project.reconcile();
  expect(await project.secret("bus-app")).toEqual({ id: "the-old-one" });
});

const hook = (name, events) =>
  yaml(
    object("batch/v1", "Job", name, {
      metadata: { annotations: { "helm.sh/hook": events } },
      spec: { template: pod({}, { restartPolicy: "Never" }) },
    }),
  );

it.concurrent("starts a post-install hook that the Pods need, and names a hook before a scale-in", async ({
  onTestFinished,
}) => {
  const project = await chartProject("init", onTestFinished);
  const { repository, namespace } = project;
  for (const name of ["db-0", "db-1"]) await cluster.setPod(namespace, name, { ready: false });
  const templates = {
    "a.yaml": secret("a: b"),
    "b.yaml": server().replace('"replicas":2', '"podManagementPolicy":"Parallel","replicas":{{ .Values.replicas }}'),
    "init.yaml": hook("init", "post-install"),
    "leave.yaml": hook("leave", "pre-upgrade"),
  };
  repository.commit({ ...chartFiles("app", templates), ...release({ replicas: 2 }), ...GATE });
  const running = project.reconcile();
  await until("the Job", async () => (await project.get("jobs", "init"))?.status.succeeded, 100_000);
  await until("both Pods", async () => (await project.podUids()).length === 2);
  for (const name of ["db-0", "db-1"]) await cluster.setPod(namespace, name, {});
  await running;

  repository.commit(release({ replicas: 1 }));
  const { diagnostics } = await project.plan();
  expect(diagnostics).toMatchObject([
    { code: "HookBeforeScaleIn", message: expect.stringMatching(/Job \S+\/leave runs before .* from 2 to 1/) },
  ]);
});

it.concurrent("runs no hook when it adopts a release, and warns until Helm has forgotten it", async ({
  onTestFinished,
}) => {
  const project = await chartProject("forget", onTestFinished);
  const { repository, namespace, api } = project;
  const settings = dataTemplate("ConfigMap", "revision: {{ .Release.Revision | quote }}");
  const templates = { "a.yaml": settings, "job.yaml": hook("migrate", "pre-upgrade,post-install") };
  repository.commit({ ...chartFiles("app", templates), ...release() });
  for (const verb of ["install", "upgrade"]) await project.helm([verb, "bus", "app", "--no-hooks"]);
  const state = async () => [
    (await project.get("configmaps", "bus-app")).data.revision,
    (await api.list(project.path("jobs"))).length,
  ];

  const warning = `kubectl delete secret -n ${namespace} -l owner=helm,name=bus`;
  for (const _ of ["adoption", "later"]) expect(await project.reconcile()).toContain(warning);
  expect(await state()).toEqual(["2", 0]);
  for (const { metadata } of await api.list(project.path("secrets"), "owner=helm,name=bus"))
    await api.delete(project.path("secrets", metadata.name));
  expect(await project.reconcile()).not.toContain(warning);
  expect(await state()).toEqual(["2", 0]);

  repository.commit(release({ unused: true }));
  await project.reconcile();
  expect(await state()).toEqual(["3", 1]);
});

it.concurrent("upgrades a chart that renders its Secret for an installation only, or demands the password", async ({
  onTestFinished,
}) => {
  const project = await chartProject("once", onTestFinished);
  const once = (name, ...lines) =>
    secret(...lines)
      .replace(".Chart.Name", `"${name}"`)
      .replace("\nstringData:", '\n  annotations:\n    "helm.sh/hook": pre-install,post-delete$&');
  const templates = {
    "a.yaml": dataTemplate("ConfigMap", "upgrade: {{ .Release.IsUpgrade | quote }}"),
    "b.yaml": once("empty", "user: {{ .Values.user }}", "{{ if .Release.IsInstall }}key: {{ randAlpha 9 }}{{ end }}"),
    "NOTES.txt": '{{ include "common.errors.upgrade.passwords.empty" . }}',
    "_demand.tpl": `{{ define "common.errors.upgrade.passwords.empty" }}{{ if and .Release.IsUpgrade (not .Values.given) }}{{ fail "give it" }}{{ end }}{{ end }}`,
    "c.yaml": `{{- if .Release.IsInstall }}\n${once("gone", "key: {{ randAlpha 9 }}")}{{- end }}`,
  };
  project.repository.commit({ ...chartFiles("app", templates), ...release({ user: "ann" }) });
  await project.helm(["install", "bus", "app", "--set", "user=ann"]);
  await project.helm(["upgrade", "bus", "app", "--set", "user=ann,given=true"]);
  const secrets = () => Promise.all(["bus-empty", "bus-gone"].map(project.secret));
  const [empty, gone] = await secrets();
  await project.reconcile();
  project.repository.commit(release({ user: "bob" }));
  await project.reconcile();
  expect(await secrets()).toEqual([{ user: "bob", key: empty.key }, gone]);
  expect((await project.get("configmaps", "bus-app")).data).toEqual({ upgrade: "true" });
});

it.concurrent("tells a new member from its first start that the cluster exists", async ({ onTestFinished }) => {
  const project = await chartProject("newcomer", onTestFinished);
  const env = [{ name: "STATE", value: "<ternary `new` `existing` .Release.IsInstall>" }];
  const templates = {
    "a.yaml": secret("a: b"),
    "b.yaml": server({ container: { env } }).replace('"replicas":2', '"replicas":{{ .Values.replicas }}'),
    "check.yaml": hook("check", "pre-upgrade,post-upgrade"),
  };
  project.repository.commit({ ...chartFiles("app", templates), ...release({ replicas: 1 }), ...GATE });
  await project.reconcile();
  project.repository.commit(release({ replicas: 2 }));
  const steps = lines(await project.plan());
  const watcher = await cluster.watch(project.namespace);
  await project.reconcile();
  await watcher.stop();
  expect(watcher.created("pods").filter((name) => name === "db-1")).toHaveLength(1);
  expect((await project.get("pods", "db-1")).spec.containers[0].env[0].value).toBe("existing");
  // A hook that lists both events runs twice.
  expect([steps[0], steps.at(-1)]).toEqual(["Create Job check", "Create Job check"]);
});

it.concurrent("keeps a value under a secret name, and holds a text from which it was taken by hand", async ({
  onTestFinished,
}) => {
  const project = await chartProject("by-hand", onTestFinished);
  const { repository, key } = project;
  const env = [{ name: "<.Values.user>", value: "<randAlphaNum 15>" }];
  const templates = {
    "a.yaml": secret("url: sql://app:{{ randAlphaNum 12 }}@db"),
    "b.yaml": server({ container: { env, image: "<.Values.image>" } }),
  };
  const files = (image) => release({ image }, { valuesFiles: ["s.yaml"] });
  repository.commit({
    ...chartFiles("app", templates),
    ...files("db:1"),
    "s.yaml": key.encrypt("s.yaml", "user: SOMEBODY"),
  });
  await project.reconcile();
  const variables = async () => (await project.get("statefulsets", "db")).spec.template.spec.containers[0].env;
  const [before, { url }] = [await variables(), await project.secret("bus-app")];
  expect(before).toEqual([{ name: "SOMEBODY", value: expect.stringMatching(/^\w{15}$/) }]);

  const edit = (text) => project.api.patch(project.path("secrets", "bus-app"), { stringData: { url: text } });
  await edit(url.replace("app", "somebody-else"));
  repository.commit(files("db:2"));
  await project.reconcile();
  expect([await variables(), await project.secret("bus-app")]).toEqual([before, { url }]);
  await edit("sql://db");
  expect(await project.reconcile(1)).toContain("ValueLost");
});
