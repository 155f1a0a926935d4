import { join } from "node:path";
import type { Api } from "../cluster/api.ts";
import { callMethod } from "../cluster/rpc.ts";
import { startStorage } from "../cluster/storage.ts";
import { Nodes } from "./nodes.ts";
import type { PodBehaviour } from "./pod-status.ts";
import { runPods } from "./pods.ts";
import { serveStreams } from "./streams.ts";

/** Stands in for the kubelets and the storage driver of a cluster. Returns the methods by which tests steer it. */
export async function startFakeKubelet(api: Api, dir: string, signal: AbortSignal) {
  const behaviours = new Map<string, PodBehaviour>();
  const heldClaims = new Set<string>();
  const hookSockets = new Map<string, string>();
  const keysOf = ({ metadata: { namespace, name, uid } }) => ["*", name, uid].map((key) => `${namespace}/${key}`);

  const nodes = new Nodes(api, signal);
  const pods = await runPods(api, nodes, signal, (pod) =>
    Object.assign({}, ...keysOf(pod).map((key) => behaviours.get(key))),
  );
  const claims = await startStorage(api, join(dir, "volumes"), signal, (claim) =>
    keysOf(claim).some((key) => heldClaims.has(key)),
  );
  await serveStreams(dir, signal, pods, async (call) => {
    try {
      if (!hookSockets.has(call.namespace))
        throw new Error(`these Pods have no containers, and no test answers hooks in ${call.namespace}`);
      return await callMethod(hookSockets.get(call.namespace), "answer", call);
    } catch (error) {
      return { exitCode: 127, stdout: error.message };
    }
  });

  return {
    addNode: (name, labels, taints) => nodes.add(name, labels, taints),
    async removeNode(name) {
      await nodes.remove(name);
      pods.resync();
    },
    async setNodeReady(name, ready) {
      await nodes.setReady(name, ready);
      pods.resync();
    },
    setPod(namespace, key, behaviour) {
      behaviours.set(`${namespace}/${key}`, behaviour);
      pods.resync();
    },
    holdClaim(namespace, name, held) {
      heldClaims[held ? "add" : "delete"](`${namespace}/${name}`);
      claims.resync();
    },
    serveHooks(namespace, socket) {
      hookSockets.set(namespace, socket);
    },
  };
}
