import { isDeepStrictEqual } from "node:util";

/** How the fake kubelet treats a Pod. With nothing set it starts at once, turns Ready, resizes and goes when told. */
export interface PodBehaviour {
  /** False: it runs and fails its readiness probe. */
  ready?: boolean;
  /** Its containers wait for this reason, such as CrashLoopBackOff. */
  waiting?: string;
  /** What the kubelet says with that reason. */
  message?: string;
  resize?: "Infeasible" | "Deferred";
  /** It stays Terminating. */
  holdDeletion?: boolean;
}

/** The status that a kubelet would report next. `blocked` is why the containers cannot be created, if so. */
export function podStatus(pod, behaviour: PodBehaviour, ip: string, blocked?: { reason: string; message: string }) {
  const now = new Date().toISOString().replace(/\.\d+Z/, "Z");
  const previous = (name: string) => pod.status.containerStatuses?.find((status) => status.name === name);
  const waiting = (container) => {
    if (blocked) return blocked;
    if (container.image.includes("broken")) {
      return { reason: "ImagePullBackOff", message: `Back-off pulling image "${container.image}"` };
    }
    return behaviour.waiting && { reason: behaviour.waiting, message: behaviour.message };
  };

  const initContainerStatuses = pod.spec.initContainers?.map((container) => {
    const reason = waiting(container);
    const state = reason ? { waiting: reason } : { terminated: { exitCode: 0, reason: "Completed" } };
    return { name: container.name, image: container.image, imageID: "", restartCount: 0, ready: !reason, state };
  });
  const initialized = (initContainerStatuses ?? []).every((status) => status.ready);

  const containerStatuses = pod.spec.containers.map((container) => {
    const before = previous(container.name);
    const base = { name: container.name, image: container.image, imageID: "", restartCount: before?.restartCount ?? 0 };
    const reason = initialized ? waiting(container) : { reason: "PodInitializing" };
    if (reason) return { ...base, ready: false, started: false, state: { waiting: reason } };
    const resources = (behaviour.resize && before?.resources) || container.resources;
    const restarts = before?.resources && resizeRestarts(container, before.resources, resources);
    return {
      ...base,
      restartCount: base.restartCount + (restarts ? 1 : 0),
      ready: behaviour.ready !== false && !pod.metadata.deletionTimestamp,
      started: true,
      state: { running: (!restarts && before?.state.running) || { startedAt: now } },
      resources,
      allocatedResources: resources.requests,
    };
  });

  const ready = containerStatuses.every((status) => status.ready);
  const unresized = pod.spec.containers.some(({ resources }, index) => {
    const actual = containerStatuses[index].resources;
    return actual && !isDeepStrictEqual(actual, resources);
  });
  const condition = (type: string, holds: boolean, details = {}) => {
    const status = holds ? "True" : "False";
    const same = pod.status.conditions?.find((old) => old.type === type && old.status === status);
    const times = { lastProbeTime: null, lastTransitionTime: same?.lastTransitionTime ?? now };
    return { type, status, observedGeneration: pod.metadata.generation, ...times, ...details };
  };
  const notReady = ready ? {} : { reason: "ContainersNotReady", message: "containers with unready status" };
  const ours = ["Initialized", "ContainersReady", "Ready", "PodResizePending"];
  const hasRun = pod.status.phase === "Running" || behaviour.waiting === "CrashLoopBackOff";
  return {
    ...pod.status,
    observedGeneration: pod.metadata.generation,
    phase: hasRun || containerStatuses.every((status) => status.started) ? "Running" : "Pending",
    startTime: pod.status.startTime ?? now,
    podIP: ip,
    podIPs: [{ ip }],
    initContainerStatuses,
    containerStatuses,
    conditions: [
      ...(pod.status.conditions ?? []).filter(({ type }) => !ours.includes(type)),
      condition("Initialized", initialized),
      condition("ContainersReady", ready, notReady),
      condition("Ready", ready, notReady),
      ...(unresized
        ? [condition("PodResizePending", true, { reason: behaviour.resize, message: "Node didn't have enough room" })]
        : []),
    ],
  };
}

/** The Pod of a Job runs to its end: it fails if its image's name contains "failing". */
export function finishedStatus(pod) {
  const failed = pod.spec.containers.some(({ image }) => image.includes("failing"));
  const terminated = failed ? { exitCode: 1, reason: "Error" } : { exitCode: 0, reason: "Completed" };
  return endedStatus(pod, terminated);
}

export function endedStatus(pod, terminated = { exitCode: 0, reason: "Completed" }) {
  return {
    ...pod.status,
    phase: terminated.exitCode === 0 ? "Succeeded" : "Failed",
    conditions: pod.status.conditions?.map((old) => (old.type.endsWith("Ready") ? { ...old, status: "False" } : old)),
    containerStatuses: pod.status.containerStatuses?.map((old) => ({
      ...old,
      ready: false,
      started: false,
      state: { terminated },
    })),
  };
}

function resizeRestarts(container, before, after): boolean {
  return (container.resizePolicy ?? []).some(
    ({ resourceName, restartPolicy }) =>
      restartPolicy === "RestartContainer" &&
      ["requests", "limits"].some((side) => before[side]?.[resourceName] !== after[side]?.[resourceName]),
  );
}
