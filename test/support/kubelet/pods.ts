import { isDeepStrictEqual } from "node:util";
import { type Api, at } from "../cluster/api.ts";
import { control } from "../cluster/controller.ts";
import type { Nodes } from "./nodes.ts";
import { endedStatus, finishedStatus, type PodBehaviour, podStatus } from "./pod-status.ts";

/** Reports the status of every Pod on our Nodes, and finishes their deletion. */
export function runPods(api: Api, nodes: Nodes, signal: AbortSignal, behaviourOf: (pod) => PodBehaviour) {
  let addresses = 0;
  const nextAddress = () => `198.18.${++addresses >> 8}.${addresses & 255}`;
  const pathOf = ({ metadata }) => at("pods", metadata.namespace, metadata.name);
  const remove = (pod) => api.delete(pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });

  async function report(pod, status) {
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), pod.status)) return;
    await api.request("PUT", `${pathOf(pod)}/status?fieldManager=kubelet`, { ...pod, status });
  }

  return control(api, at("pods"), signal, async (pod) => {
    const node = nodes.state(pod.spec.nodeName);
    const behaviour = behaviourOf(pod);
    const ended = pod.status.phase === "Succeeded" || pod.status.phase === "Failed";
    if (node === "foreign") return;
    // Kubernetes' own collector does this too, but only after a minute.
    if (node === "removed") return remove(pod);
    if (node === "unready") {
      if (pod.status.phase !== "Running") return;
      return report(pod, podStatus(pod, { ...behaviour, ready: false }, pod.status.podIP));
    }
    if (pod.metadata.deletionTimestamp && !behaviour.holdDeletion) {
      return ended ? remove(pod) : report(pod, endedStatus(pod));
    }
    if (ended) return;
    if (pod.spec.restartPolicy !== "Always" && pod.status.phase === "Running" && behaviour.ready !== false) {
      return report(pod, finishedStatus(pod));
    }
    const blocked = pod.status.phase === "Pending" ? await missingConfig(api, pod) : undefined;
    await report(pod, podStatus(pod, behaviour, pod.status.podIP ?? nextAddress(), blocked));
    // No watch tells us when the missing object arrives.
    if (blocked) throw new Error(blocked.message);
  });
}

async function missingConfig(api: Api, { metadata, spec }) {
  const volumes = spec.volumes ?? [];
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const sources = [
    ...volumes,
    ...volumes.flatMap((volume) =>
      volume.name.startsWith("kube-api-access") ? [] : (volume.projected?.sources ?? []),
    ),
    ...containers.flatMap(({ envFrom = [], env = [] }) => [...envFrom, ...env.map((entry) => entry.valueFrom ?? {})]),
  ];
  for (const source of sources) {
    const configMap = source.configMap ?? source.configMapRef ?? source.configMapKeyRef;
    const reference = configMap ?? source.secret ?? source.secretRef ?? source.secretKeyRef;
    if (!reference || reference.optional) continue;
    const [kind, name] = [configMap ? "configmap" : "secret", reference.name ?? reference.secretName];
    if (await api.get(at(`${kind}s`, metadata.namespace, name))) continue;
    return { reason: "CreateContainerConfigError", message: `${kind} "${name}" not found` };
  }
}
