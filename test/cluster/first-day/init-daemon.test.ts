import { expect, it } from "vitest";
import { at, sharedCluster, until } from "../../support/cluster/index.ts";
import { initDaemon } from "../../support/daemon-manifests.ts";
import { databaseChart } from "../../support/manifests/database-chart.ts";
import { pawl } from "../../support/pawl.ts";
import { chart, useRenderers } from "../../support/renderers.ts";
import { gating } from "../../support/sites/helm-site.ts";
import { plainProject } from "../../support/sites/plain-project.ts";

useRenderers();
const cluster = sharedCluster();

const EXTRAS = `{{- $_ := lookup "networking.k8s.io/v1" "Ingress" .Release.Namespace "db" }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: db}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: db}
rules: [{apiGroups: [""], resources: [endpoints], verbs: [get, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: db}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: db}
subjects: [{kind: ServiceAccount, name: db}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: {{ .Release.Namespace }}}
value: 1
`;

it("writes Roles with which a chart's database is installed, rolled and pruned, and no wider ones", async ({
  onTestFinished,
}) => {
  const project = await plainProject("init", onTestFinished);
  const { namespace, repository, api } = project;
  const state = await cluster.namespace("state");
  const release = (values) =>
    JSON.stringify(
      chart({ path: "database", values: { replicaCount: 2, auth: { enabled: true }, ...values } }, { name: "db" }),
    );
  repository.commit({
    ...databaseChart(),
    "database/templates/extras.yaml": EXTRAS,
    "release.yaml": release(),
    "workload.yaml": JSON.stringify(gating({ hooks: { healthy: { http: { port: 80, path: "/" } } } })),
  });
  await cluster.serveHooks(namespace, () => "well");
  const scope = ["--name", namespace, "--namespace", namespace, "--state-namespace", state];
  const admin = [...scope, "--kubeconfig", project.kubeconfig];
  const lacking = await pawl(["init", "--daemon", ...admin], { cwd: repository.work });
  expect(lacking).toMatchObject({ code: 1, stderr: expect.stringContaining("give --remote") });

  const account = await cluster.user(state, `pawl-${namespace}`);
  async function grant() {
    const written = await initDaemon(repository.work, [
      ...admin,
      "--remote",
      "https://me:hunter2@example.com/shop.git",
    ]);
    for (const object of written.access) await api.apply(object);
    return written;
  }
  const { access, deployment } = await grant();
  await until("its permissions", () => account.api.list(at("nodes")));
  expect(JSON.stringify(deployment)).toContain('"value":"https://example.com/shop.git"');
  const rules = access.flatMap(({ kind, rules = [] }) => rules.map((rule) => ({ kind, ...rule })));
  expect(JSON.stringify(rules)).not.toMatch(/\*|escalate|pods\/exec|pods\/resize/);
  const wide = rules.filter(({ kind, verbs }) => kind === "ClusterRole" && verbs.includes("delete"));
  expect(wide).toMatchObject([{ resources: ["priorityclasses"], resourceNames: [namespace] }]);

  const reconcile = async (code) => {
    const result = await pawl(["reconcile", "--repo", repository.bare, ...scope, "--kubeconfig", account.kubeconfig]);
    expect(result.code, result.output).toBe(code);
    return result.output;
  };
  expect(await reconcile(0)).not.toContain("forbidden");
  repository.commit({ "release.yaml": release({ image: "db:2" }), "database/templates/extras.yaml": null });
  await grant();
  expect(await reconcile(0)).toMatch(/Delete PriorityClass/);

  const policy = {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name: "db" },
    spec: { podSelector: {} },
  };
  repository.commit({ "policy.yaml": JSON.stringify(policy) });
  expect(await reconcile(1)).toContain(
    `Add the rule {apiGroups: ["networking.k8s.io"], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]} to its Role in ${namespace}`,
  );
  await grant();
  await until("its new permission", () => account.api.list(at("networkpolicies", namespace)));
  await reconcile(0);
});
