import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { canonicalJson } from "../../src/api/json.ts";
import { addOperation, Draft, fold } from "../../src/manifest/edit/index.ts";
import { KUBERNETES } from "../../src/manifest/parse/schema.ts";
import { readYaml } from "../../src/manifest/read/yaml.ts";
import { applyOverrides } from "../../src/plan/goal/overrides.ts";
import { sharedCluster } from "../support/cluster/index.ts";
import { findTools } from "../support/tools.ts";
import { configMap, object, said, treeOf, valid, workload, yaml } from "../unit/manifest/load.ts";
import { SCALARS, STRUCTURES } from "../unit/manifest/scalars.ts";

let kubectlPath: string;
beforeAll(async () => {
  kubectlPath = (await findTools()).kubectl;
});

function kubectl(args: string[], input = ""): string {
  const options = { input, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 } as const;
  return execFileSync(kubectlPath, ["--kubeconfig", sharedCluster().kubeconfig, ...args], options);
}

it("reads YAML as kubectl does", () => {
  const values = [...SCALARS, ...STRUCTURES].map(([text]) => `- ${text}\n`).join("");
  const text = `apiVersion: a.example/v1\nkind: A\nmetadata: {name: a, labels: {a: b}}\nvalues:\n${values}`;
  const theirs = kubectl(["label", "--local", "-f", "-", "-o", "json", "a=b"], text);
  expect(canonicalJson(readYaml("a", text).documents[0].value)).toBe(
    theirs.replace(/\s+/g, "").replaceAll("\\u003c", "<"),
  );
});

it("takes the objects of a real cluster as the server writes them", async () => {
  const kinds =
    "clusterroles,roles,flowschemas,prioritylevelconfigurations,apiservices,priorityclasses,services,endpointslices,leases,nodes,namespaces,configmaps";
  const { objects } = await valid({
    "all.yaml": kubectl(["get", kinds, "-n", "kube-system", "-o", "yaml", "--show-managed-fields"]).replace(
      /^ +pawl\.dev\/.*\n/gm,
      "",
    ),
  });
  expect(objects.length).toBeGreaterThan(100);
});

it("knows every built-in kind that the server serves, with its scope", () => {
  const ours = KUBERNETES.kinds.map(({ apiVersion, namespaced, kind }) => `${apiVersion} ${namespaced} ${kind}`);
  const served =
    kubectl(["api-resources", "--verbs=patch", "--no-headers", "--api-group="]) +
    ["apps", "batch", "networking.k8s.io", "storage.k8s.io", "rbac.authorization.k8s.io"]
      .map((group) => kubectl(["api-resources", "--verbs=patch", "--no-headers", `--api-group=${group}`]))
      .join("");
  const theirs = served
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).slice(-3).join(" "));
  expect(theirs).toContain("apps/v1 true Deployment");
  expect(theirs.filter((kind) => !ours.includes(kind))).toEqual([]);
});

describe("a kustomization", () => {
  beforeAll(() => void vi.stubEnv("PATH", dirname(kubectlPath)));
  afterAll(() => void vi.unstubAllEnvs());

  const base = { "base/kustomization.yaml": yaml({ resources: ["db.yaml"] }), "base/db.yaml": yaml(workload()) };
  const overlay = (fields, more = {}) => ({
    ...base,
    "prod/kustomization.yaml": yaml({ resources: ["../base"], ...fields }),
    ...more,
  });

  it("is rendered with its base, which is not applied a second time", async () => {
    const files = overlay(
      {
        namespace: "shop",
        images: [{ name: "db", newTag: "2" }],
        patches: [
          { path: "size.yaml" },
          { target: { kind: "Workload" }, patch: yaml([{ op: "add", path: "/spec/minReadySeconds", value: 5 }]) },
        ],
        configMapGenerator: [
          { name: "settings", files: ["db.conf=conf/db.txt"], options: { disableNameSuffixHash: true } },
        ],
      },
      {
        "prod/size.yaml": yaml(workload({ replicas: 5, template: undefined })),
        "prod/conf": { link: "real" },
        "prod/real/db.txt": "a=1",
      },
    );
    for (const path of [".", "prod"]) {
      const { workloads, objects } = await valid(files, { path });
      expect(workloads).toMatchObject([
        {
          namespace: "shop",
          minReadySeconds: 5,
          pools: [{ replicas: 5, template: { spec: { containers: [{ image: "db:2" }] } } }],
        },
      ]);
      expect(objects).toMatchObject([{ name: "settings", body: { data: { "db.conf": "a=1" } } }]);
    }
  });

  const remote = "https://example.invalid/a.yaml";
  const patcher = yaml({ ...object("builtin", "PatchTransformer", "p"), path: remote });
  it.each([
    [{ resources: [remote] }, {}, "prod/kustomization.yaml:2:5 error RemoteBase"],
    [{ patches: [{ path: remote }] }, {}, "error RemoteBase"],
    [{ transformers: [patcher] }, {}, "error RemoteBase"],
    [{ transformers: ["t.yaml"] }, { "prod/t.yaml": patcher }, "prod/t.yaml:5:1 error RemoteBase"],
    [{ resources: ["../../a.yaml"] }, {}, "is outside the repository"],
    [{ resources: ["gone.yaml"] }, {}, 'prod/kustomization.yaml:2:5 error KustomizeFailed: "gone.yaml" does not exist'],
    [{ helmCharts: [{ name: "a" }] }, {}, "error HelmChart"],
    [
      { generators: ["g.yaml"] },
      { "prod/g.yaml": yaml(object("a.example/v1", "Plugin", "p")) },
      "external plugins disabled",
    ],
    [{ resources: ["a.yaml"] }, { "prod/a.yaml": `${configMap("a")}\tdata: {}` }, "prod/a.yaml:5:1 error TabIndent"],
    [{ resources: ["a.yaml"] }, { "prod/a.yaml": `${configMap("a")}dta: {}` }, "error UnknownField: ConfigMap a: "],
    [
      { secretGenerator: [{ name: "s", literals: ["hunter2"] }] },
      {},
      "Its message may quote a Secret, so it is not shown.",
    ],
    [{}, { "base/kustomization.yaml": yaml({ resources: ["../prod"] }) }, "cycle detected"],
  ])("is refused for %j", async (fields, more, words) => {
    expect(await said(overlay(fields, more), { path: "prod" })).toEqual([expect.stringContaining(words)]);
  });

  it("lists a new Operation, and no longer one that is folded", async () => {
    const draft = new Draft(treeOf(base), { path: "base", namespace: "default" });
    const file = await addOperation(draft, { type: "Stop", workload: "db", fields: {} }, new Date());
    expect(await draft.text("base/kustomization.yaml")).toContain(`  - ${file.replace("base/", "")}\n`);
    const before = await draft.load("invalid");
    await fold(
      draft,
      before,
      [applyOverrides(before.workloads[0], [{ target: { field: "stopped" }, value: true }])],
      before.operations,
    );
    expect(await draft.text("base/kustomization.yaml")).toBe(base["base/kustomization.yaml"]);
    expect(await draft.text("base/db.yaml")).toBe(yaml(workload({ stopped: true })));
  });

  it("says so when there is no kustomize", async () => {
    vi.stubEnv("PATH", "/nonexistent");
    expect(await said(base)).toEqual([expect.stringContaining("error KustomizeMissing")]);
  });
});
