import type { Cluster } from "../../api/cluster.ts";
import type { Listener } from "../events.ts";

/** Leaves a Kubernetes Event for each step on a Workload. */
export function announceTo(cluster: Cluster): Listener {
  return (event) => {
    if (event.type === "step") {
      const { kind, namespace, name, instance, action, reason } = event.step;
      const workload = kind === "Workload" ? name : event.step.workload;
      if (workload === undefined) return;
      const message = `${action} ${instance ?? `${kind} ${name}`}: ${reason}`;
      void cluster.announce({ namespace, workload, instance, warning: false, reason: action, message });
    }
  };
}
