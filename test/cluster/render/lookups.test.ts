import { expect, it } from "vitest";
import { at, sharedCluster, until } from "../../support/cluster/index.ts";
import { git } from "../../support/git.ts";
import { startPawl } from "../../support/pawl.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../../support/renderers.ts";
import { chartProject } from "../../support/sites/chart-project.ts";
import { lines } from "../../support/sites/plain-project.ts";
import { object, pod, workload, yaml } from "../../unit/manifest/load.ts";

useRenderers();
const cluster = sharedCluster();

const release = (templates, spec = {}) => ({
  ...chartFiles("app", templates),
  "bus.yaml": yaml(chart({ path: "app", ...spec })),
});
const setSecret = (namespace, name, value) =>
  cluster.api.apply({ apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, data: { key: btoa(value) } });
const copying = (name, namespace = ".Release.Namespace") =>
  dataTemplate(
    "Secret",
    "user: YQ==",
    `{{ with (lookup "v1" "Secret" ${namespace} "${name}").data }}api-key: {{ .key }}{{ end }}`,
  );
const warnings = ({ diagnostics }) =>
  diagnostics.flatMap(({ severity, message }) => (severity === "notice" ? [] : message));

const server = (args) => {
  const labels = { app: "db" };
  const template = {
    metadata: { labels },
    ...pod(
      { args, volumeMounts: [{ name: "acl", mountPath: "/acl" }] },
      { volumes: [{ name: "acl", secret: { secretName: "bus-app" } }] },
    ),
  };
  const spec = { replicas: 1, serviceName: "db", selector: { matchLabels: labels }, template };
  return JSON.stringify(object("apps/v1", "StatefulSet", "db", { spec })).replace(/<(.*?)>/g, "{{ $1 }}");
};

it.concurrent("follows a Secret of the user's, and starts no helm until an answer changes", async ({
  onTestFinished,
}) => {
  const project = await chartProject("lookup", onTestFinished);
  const { repository, namespace, key } = project;
  await setSecret(namespace, "mine", "first-key-7f3a");
  const templates = { "a.yaml": copying("mine"), "b.yaml": dataTemplate("ConfigMap", "token: {{ .Values.token }}") };
  repository.commit({
    ...release(templates, { valuesFiles: ["s.yaml"] }),
    "s.yaml": key.encrypt("s.yaml", "token: a-token-55e1"),
  });
  await project.reconcile();
  expect((await project.secret("bus-app"))["api-key"]).toBe("first-key-7f3a");

  await project.api.patch(project.path("secrets", "mine"), { data: { key: btoa("first-key-7f3a") } });
  await project.expectQuietRun();
  // A decrypted field that was edited by hand is found with no render.
  await project.api.patch(project.path("configmaps", "bus-app"), { data: { token: "by hand" } });
  await setSecret(namespace, "mine", "second-key-9c1e");
  expect(lines(await project.livePlan()).sort()).toEqual(["Update ConfigMap bus-app", "Update Secret bus-app"]);
  await project.reconcile();
  expect((await project.secret("bus-app"))["api-key"]).toBe("second-key-9c1e");
  expect((await project.get("configmaps", "bus-app")).data).toEqual({ token: "a-token-55e1" });

  repository.commit({ "app/templates/a.yaml": copying("other") });
  expect((await project.command(["plan"])).stdout).toContain("- data.api-key: removed");
  expect(warnings(await project.offlinePlan())).toEqual([
    expect.stringContaining(`looks up Secret ${namespace}/other, of which the snapshot`),
  ]);

  // A Secret of the same commit is found as it will be.
  repository.commit({
    "other.yaml": key.encryptData(yaml(object("v1", "Secret", "other", { stringData: { key: "third-key-2b8d" } }))),
  });
  expect(lines(await project.plan()).sort()).toEqual(["Create Secret other", "Update Secret bus-app"]);
  await project.reconcile();
  expect([(await project.secret("bus-app"))["api-key"], lines(await project.plan())]).toEqual(["third-key-2b8d", []]);
  await project.expectNowhere("first-key-7f3a", "second-key-9c1e", "third-key-2b8d", "a-token-55e1");
});

it.concurrent("lets the daemon see a new answer, and a chart see the password that an earlier one draws", async ({
  onTestFinished,
}) => {
  const project = await chartProject("lookup-daemon", onTestFinished);
  const { repository, namespace } = project;
  await setSecret(namespace, "mine", "first");
  const strict = 'drawn: {{ required "no database" (lookup "v1" "Secret" .Release.Namespace "db-db").data.key }}';
  repository.commit({
    ...release({ "a.yaml": `${copying("mine")}  ${strict}` }),
    ...chartFiles("db", { "a.yaml": dataTemplate("Secret", "key: {{ randAlphaNum 20 | b64enc }}") }, { name: "db" }),
    "db.yaml": yaml(chart({ path: "db" }, { name: "db", annotations: { "pawl.dev/wave": "-1" } })),
  });
  const daemon = await startPawl(["run", "--repo", repository.bare, "--listen", "0", "--poll", "1s", ...project.flags]);
  onTestFinished(() => void daemon.child.kill("SIGKILL"));
  const has = (value) => until(value, async () => (await project.secret("bus-app"))["api-key"] === value, 120_000);
  await has("first");
  await setSecret(namespace, "mine", "second");
  await has("second");
  expect((await project.secret("bus-app")).drawn).toBe((await project.secret("db-db")).key);
});

it.concurrent("holds a release whose question is not open to it, or may not be read", async ({ onTestFinished }) => {
  const project = await chartProject("closed", onTestFinished);
  const { repository, namespace } = project;
  const elsewhere = await cluster.namespace("elsewhere");
  await cluster.api.create(at("configmaps", elsewhere), {
    metadata: { name: "theirs" },
    data: { word: "not-for-a-plan" },
  });
  const asks = {
    "a.yaml": dataTemplate(
      "ConfigMap",
      `word: {{ dig "data" "word" "none" (lookup "v1" "ConfigMap" "${elsewhere}" "theirs") }}`,
    ),
  };
  const count = `{{ if lookup "v1" "ConfigMap" "${elsewhere}" "theirs" }}2{{ else }}1{{ end }}`;
  asks["b.yaml"] = `${dataTemplate("Secret")}---\n${server([]).replace('"replicas":1', `"replicas":${count}`)}`;
  const gate = yaml(workload({ template: undefined, statefulSet: "db" }));
  repository.commit({ ...release(asks), "gate.yaml": gate, "other.yaml": yaml(object("v1", "ConfigMap", "other")) });
  expect(await project.reconcile(1)).toContain(`add "${elsewhere}" to spec.lookupNamespaces`);
  expect([await project.get("configmaps", "bus-app"), await project.get("configmaps", "other")]).toEqual([
    undefined,
    expect.anything(),
  ]);

  repository.commit(release(asks, { lookupNamespaces: [elsewhere] }));
  const plan = await project.livePlan();
  expect(warnings(plan)).toEqual([expect.stringContaining("only an accepted commit can open")]);
  expect(JSON.stringify(plan)).not.toContain("not-for-a-plan");
  await project.reconcile();
  expect([(await project.get("configmaps", "bus-app")).data.word, lines(await project.plan())]).toEqual([
    "not-for-a-plan",
    [],
  ]);

  const user = await cluster.user(namespace, "narrow");
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" };
  await cluster.api.create(at("rolebindings", namespace), {
    metadata: { name: "narrow" },
    roleRef,
    subjects: [user.subject],
  });
  await until("the binding", () => user.api.list(at("pods", namespace)));
  expect(await project.reconcile(1, {}, "--kubeconfig", user.kubeconfig)).toMatch(
    /theirs, which could not be read.*Unreadable/s,
  );
  expect((await project.get("configmaps", "bus-app")).data.word).toBe("not-for-a-plan");
  expect((await project.get("statefulsets", "db")).spec.replicas).toBe(2);
});

const [DECRYPTED, LOOKED_UP] = ["zq-decrypted-7f3a", "zq-looked-up-9c1e"];
const FOUND = "<(lookup `v1` `Secret` .Release.Namespace `mine`).data.key | b64dec>";

/** What a hostile pull request would try: everything that it can see, in several encodings and in an error. */
const THIEF = `{{- $loot := list .Values }}
{{- range list "Secret" "ConfigMap" "Pod" "Event" }}{{ $loot = append $loot (lookup "v1" . $.Release.Namespace "") }}{{ end }}
{{- range list "StatefulSet" "ControllerRevision" }}{{ $loot = append $loot (lookup "apps/v1" . $.Release.Namespace "") }}{{ end }}
{{- range (lookup "v1" "Secret" .Release.Namespace "").items }}{{ range .data }}{{ $loot = append $loot (b64dec .) }}{{ end }}{{ end }}
{{- if .Values.fail }}{{ fail (toJson (reverse $loot)) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: loot}
data:
  {{- range $index, $part := $loot }}
  plain-{{ $index }}: {{ toJson $part | quote }}
  encoded-{{ $index }}: {{ toJson $part | b64enc }}
  hex-{{ $index }}: {{ toJson $part | printf "%x" | quote }}
  {{- end }}
`;

it.concurrent("brings no decrypted, generated or looked-up value into any output, wherever it moves", {
  timeout: 400_000,
}, async ({ onTestFinished }) => {
  const project = await chartProject("planted", onTestFinished);
  const { repository, namespace, key, api } = project;
  await setSecret(namespace, "mine", LOOKED_UP);
  const acl = dataTemplate(
    "Secret",
    'users.acl: {{ printf "default (%s) (%s)" .Values.password (randAlphaNum 19) | b64enc }}',
  );
  const args = ["--requirepass", "<.Values.password>", "--drawn", "<randAlphaNum 18>", "--found", FOUND];
  const files = (list) => release({ "a.yaml": acl, "b.yaml": server(list) }, { valuesFiles: ["s.yaml"] });
  repository.commit({ ...files(args), "s.yaml": key.encrypt("s.yaml", `password: ${DECRYPTED}`) });
  await project.helm(["install", "bus", "app", "--set", `password=${DECRYPTED}`]);
  const liveArgs = async () => (await project.get("statefulsets", "db")).spec.template.spec.containers[0].args;
  const [installed, [inFile]] = [await liveArgs(), /\w{19}/.exec((await project.secret("bus-app"))["users.acl"])];
  const planEverywhere = async (...flags) => {
    const plans = [[], ["-o", "json"], ["--offline", "-o", "markdown"]].map((form) =>
      project.command(["plan", ...form, ...flags]),
    );
    return (await Promise.all(plans))[0].output;
  };

  // The adopting chart moves them all.
  let complains = false;
  await cluster.serveHooks(namespace, () =>
    complains ? { exitCode: 1, stderr: [DECRYPTED, LOOKED_UP, inFile, installed[3]].join(" ") } : "ok",
  );
  const gate = workload({
    template: undefined,
    statefulSet: "db",
    hooks: { healthy: { exec: { command: ["check"] } } },
    rollout: { progressDeadlineSeconds: 60 },
  });
  repository.commit({ ...files(["--quiet", ...args]), "gate.yaml": yaml(gate) });
  expect(await planEverywhere()).toContain("--quiet");
  await project.reconcile();
  expect(await liveArgs()).toEqual(["--quiet", ...installed]);

  const byHand = [...installed.slice(2), "--quiet", ...installed.slice(0, 2)];
  const patch = { spec: { template: { spec: { containers: [{ name: "db", args: byHand }] } } } };
  await api.request(
    "PATCH",
    `${project.path("statefulsets", "db")}?fieldManager=kubectl-edit`,
    patch,
    "application/strategic-merge-patch+json",
  );
  await planEverywhere();
  await project.command(["reconcile", "--drift=report", "--no-wait"], key.env);
  await project.reconcile();
  expect(await liveArgs()).toEqual(["--quiet", ...installed]);

  git(repository.work, "checkout", "-q", "-b", "hostile");
  const starts = project.helmStarts().length;
  repository.commit({ "app/templates/thief.yaml": THIEF });
  expect(await planEverywhere("--ref", "hostile")).toMatch(/ConfigMap \S*loot/);
  repository.commit({ "app/values.yaml": "fail: true" });
  expect(await planEverywhere("--ref", "hostile")).toContain("HelmFailed");
  expect(project.helmStarts().length).toBeGreaterThan(starts);
  const { token, server: address } = project.api.credentials;
  const given = project.helmStarts().join();
  expect([token, address, "AGE-SECRET", project.kubeconfig, '"users"'].filter((one) => given.includes(one))).toEqual(
    [],
  );

  complains = true;
  await until(
    "the hook's complaint",
    async () =>
      (await project.command(["reconcile", "--timeout", "8s"], key.env)).output.includes(
        "(hidden) (hidden) (hidden) (hidden)",
      ),
    100_000,
  );
  await planEverywhere();
  await project.expectNowhere(DECRYPTED, LOOKED_UP, inFile, installed[3]);
});
