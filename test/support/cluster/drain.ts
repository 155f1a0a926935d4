import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findTools } from "../tools.ts";
import type { TestCluster } from "./index.ts";

/** The real `kubectl drain`. It rejects if the drain fails, or has not ended within `seconds`. */
export async function drain(cluster: TestCluster, node: string, seconds = 180) {
  const flags = ["--kubeconfig", cluster.kubeconfig, "--delete-emptydir-data", `--timeout=${seconds}s`];
  return promisify(execFile)((await findTools()).kubectl, ["drain", node, ...flags]);
}

/** An upgrade in place: each node is drained and opened again, with no wait before the next. */
export async function upgradeNodes(cluster: TestCluster, nodes: string[]) {
  for (const node of nodes) {
    await drain(cluster, node);
    await cluster.cordon(node, false);
  }
}
