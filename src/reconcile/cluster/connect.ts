import { setFlagsFromString } from "node:v8";
import type { Cluster } from "../../api/cluster.ts";
import type { ConnectOptions } from "../../kubernetes/index.ts";
import type { Settings } from "../settings.ts";

export interface Connection {
  readonly cluster: Cluster;
  /** Closes the cluster, and keeps a simulated one for the next run. */
  close(): Promise<void>;
}

/** `read` changes nothing, `write` makes a change or two, and `watch` observes again and again. */
export type Access = "read" | "write" | "watch";

/** Each side is loaded only when it is used: the Kubernetes client alone takes longer than a whole simulated run. */
export async function connectTo(settings: Settings, access: Access): Promise<Connection> {
  if (settings.simulate) return (await import("./simulated.ts")).openSimulation(settings, access !== "read");
  const { connect } = await import("../../kubernetes/index.ts");
  // Left to itself, V8 lets garbage grow to four times the live heap, and a large cluster makes much of both.
  setFlagsFromString("--heap-growing-percent=15");
  // Its space for young objects would grow by 30 MiB, which saves a run a tenth of its time.
  if (access === "watch") setFlagsFromString("--semi-space-growth-factor=1");
  const cluster = await connect(connectOptionsOf(settings, access));
  return { cluster, close: () => cluster.close() };
}

export function connectOptionsOf(settings: Settings, access: Access): ConnectOptions {
  const { kubeconfig, context, name, stateNamespace } = settings;
  return { kubeconfig, context, source: name, stateNamespace, watch: access === "watch" };
}

export async function withCluster<T>(
  settings: Settings,
  access: Access,
  use: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const { cluster, close } = await connectTo(settings, access);
  try {
    return await use(cluster);
  } finally {
    await close();
  }
}

/** Connects while `other` is under way. If both fail, the error is always that of `other`. */
export async function connectDuring<T>(
  settings: Settings,
  access: Access,
  other: (cluster: Promise<Cluster>) => Promise<T>,
): Promise<[Connection, T]> {
  const connecting = connectTo(settings, access);
  const cluster = connecting.then((connection) => connection.cluster);
  const [connection, result] = await Promise.allSettled([connecting, other(cluster), cluster]);
  if (result.status === "rejected") {
    if (connection.status === "fulfilled") await connection.value.cluster.close();
    throw result.reason;
  }
  if (connection.status === "rejected") throw connection.reason;
  return [connection.value, result.value];
}
