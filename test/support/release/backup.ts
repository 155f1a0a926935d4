import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { at, type TestCluster, until } from "../cluster/index.ts";
import type { TestRepository } from "../git.ts";

/** Each resource's URL, and its folder in etcd. */
const RESOURCES = {
  "/api/v1/namespaces/NS/configmaps": "configmaps",
  "/api/v1/namespaces/NS/secrets": "secrets",
  "/api/v1/namespaces/NS/services": "services/specs",
  "/api/v1/persistentvolumes": "persistentvolumes",
  "/api/v1/namespaces/NS/persistentvolumeclaims": "persistentvolumeclaims",
  "/apis/apps/v1/namespaces/NS/deployments": "deployments",
  "/apis/apps/v1/namespaces/NS/replicasets": "replicasets",
  "/apis/apps/v1/namespaces/NS/statefulsets": "statefulsets",
  "/apis/apps/v1/namespaces/NS/controllerrevisions": "controllerrevisions",
  "/api/v1/namespaces/NS/pods": "pods",
  "/apis/policy/v1/namespaces/NS/poddisruptionbudgets": "poddisruptionbudgets",
  "/apis/coordination.k8s.io/v1/namespaces/NS/leases": "leases",
};

/** Keeps a namespace with its volumes, one object a line, and every branch of a repository. */
export async function backUp({ api }: TestCluster, namespace: string, repo: TestRepository, folder: string) {
  const lines = [];
  for (const [url, prefix] of Object.entries(RESOURCES)) {
    const { apiVersion, kind, items } = await api.request("GET", url.replace("NS", namespace));
    for (const { metadata, ...rest } of items) {
      const { resourceVersion: _, ...kept } = metadata;
      if ((kept.namespace ?? rest.spec.claimRef.namespace) !== namespace || kept.name === "kube-root-ca.crt") continue;
      if (rest.spec?.hostPath) rest.spec.hostPath.path = `/volumes/${kept.name}`;
      const key = ["/registry", prefix, kept.namespace, kept.name].filter(Boolean).join("/");
      lines.push(JSON.stringify([key, { apiVersion, kind: kind.replace(/List$/, ""), metadata: kept, ...rest }]));
    }
  }
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "cluster.jsonl"), `${lines.join("\n")}\n`);
  writeFileSync(
    join(folder, "repository.fast-export"),
    execFileSync("git", ["fast-export", "--all"], { cwd: repo.bare }),
  );
}

/**
 * Puts the objects straight into etcd, as the restore of a backup does. Through the API they would get new UIDs, and
 * the records, the inventory and the status branch all go by the old ones.
 */
export async function restore({ api, dir }: TestCluster, namespace: string, repo: TestRepository, folder: string) {
  execFileSync("git", ["fast-import", "--quiet"], {
    cwd: repo.bare,
    input: readFileSync(join(folder, "repository.fast-export")),
  });
  await createNamespace(api, namespace);
  const entries = readFileSync(join(folder, "cluster.jsonl"), "utf8").trim().split("\n");
  const puts = entries.map((line) => {
    const [key, object] = JSON.parse(line);
    return { request_put: { key: btoa(key), value: Buffer.from(JSON.stringify(object)).toString("base64") } };
  });
  // In one transaction, so that no controller finds an object without its owner.
  const etcd = readFileSync(join(dir, "etcd.url"), "utf8");
  const response = await fetch(`${etcd}/v3/kv/txn`, { method: "POST", body: JSON.stringify({ success: puts }) });
  if (!response.ok) throw new Error(`etcd refused the backup: ${await response.text()}`);
}

export async function createNamespace(api: TestCluster["api"], name: string) {
  await api.create(at("namespaces"), { metadata: { name } });
  await until(`the service account of ${name}`, () => api.get(at("serviceaccounts", name, "default")));
}

/** What a run in a scene's namespace is told. */
export function flagsFor(cluster: TestCluster, namespace: string, repo: TestRepository): string[] {
  const scope = ["--name", "--namespace", "--state-namespace"].flatMap((flag) => [flag, namespace]);
  return ["--kubeconfig", cluster.kubeconfig, "--repo", repo.bare, "--status-branch", "pawl-status", ...scope];
}
