import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { isReady, until } from "../cluster/index.ts";
import { git } from "../git.ts";
import { pawl, scratch, startPawl } from "../pawl.ts";
import { install } from "../tools.ts";
import { plainProject } from "./plain-project.ts";

const HOUR = 3_600_000;

/** A project whose namespace gets the release `db` from the real Helm, out of the work tree's folder `database`. */
export async function helmSite(onFinished, { major = 4, mode = [] } = {}) {
  const project = await plainProject("helm", onFinished);
  const { work } = project.repository;
  const program = join(await install([`kubernetes-helm=${major}`]), "bin/helm");
  const env = { HOME: scratch(), KUBECONFIG: project.kubeconfig, HELM_NAMESPACE: project.namespace };
  const helm = (...args) => promisify(execFile)(program, [...args, ...mode], { cwd: work, env });
  const pods = () => project.api.list(project.path("pods"));
  const set = () => project.get("statefulsets", "db");
  /** Waits until the controller has done what it will about Helm's write. */
  const seen = () =>
    until("the controller", async () => (await set()).status.observedGeneration === (await set()).metadata.generation);
  const sets = (values) => values.map((one) => `--set=${one}`);
  const write = (files) => {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(work, name)), { recursive: true });
      writeFileSync(join(work, name), text);
    }
  };
  return {
    ...project,
    helm,
    set,
    write,
    async install(chart, ...values) {
      project.repository.commit({ ...chart, ".pawlignore": "database\n" });
      await helm("install", "db", "./database", ...sets(values));
      const { replicas } = (await set()).spec;
      await until("its Pods", async () => (await pods()).filter(isReady).length >= replicas);
    },
    upgrade: (...values) => helm("upgrade", "db", "./database", ...sets(values)).then(seen),
    rollback: () => helm("rollback", "db").then(seen),
    images: async () =>
      (await pods()).map(({ spec, metadata }) => (metadata.deletionTimestamp ? "going" : spec.containers[0].image)),
    /** Runs a command in the work tree. */
    here: (args, variables = {}) => pawl([args[0], ...project.flags, ...args.slice(1)], { cwd: work, env: variables }),
    changes: () => git(work, "status", "--porcelain", "--untracked-files=all").split("\n").filter(Boolean),
    async startDaemon() {
      const daemon = await startPawl(["run", "--listen", "0", "--repo", project.repository.bare, ...project.flags]);
      onFinished(() => void daemon.child.kill("SIGKILL"));
      return daemon;
    },
  };
}

export const gating = (spec = {}) => ({
  apiVersion: "pawl.dev/v1",
  kind: "Workload",
  metadata: { name: "db" },
  spec: { statefulSet: "db", ...spec },
});

/** Once a Pod cannot pull its image, winds the progress clock of `db` on by an hour, until the writer has seen the stall. */
export function outlastDeadline({ api, path, get }) {
  return until("the stall", async () => {
    if (await get("configmaps", "pawl-standstill-db")) return true;
    if (!JSON.stringify(await api.list(path("pods"))).includes("ImagePullBackOff")) return false;
    const { metadata, data } = await get("configmaps", "pawl-record-db");
    const record = JSON.parse(data["record.json"]);
    if (record.progressAt < Date.now() - HOUR) return false;
    const aged = JSON.stringify({ ...record, progressAt: record.progressAt - HOUR });
    await api.patch(path("configmaps", metadata.name), { metadata, data: { "record.json": aged } });
  });
}

/** A run of `reconcile` that ends in such a stall. Gives what it printed. */
export async function reconcileToStall(site): Promise<string> {
  return (await Promise.all([site.reconcile(1), outlastDeadline(site)]))[0];
}
