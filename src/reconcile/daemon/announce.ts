import type { Cluster } from "../../api/cluster.ts";
import type { Listener } from "../events.ts";

/** Leaves a Kubernetes Event for each step on a Workload, and each new holder of its last role. */
export function announceTo(cluster: Cluster): Listener {
  return (event) => {
    if (event.type === "step") {
      const { kind, namespace, name, instance, action, reason } = event.step;
      const workload = kind === "Workload" ? name : event.step.workload;
      if (workload === undefined) return;
      const message = `${action} ${instance ?? `${kind} ${name}`}: ${reason}`;
      void cluster.announce({ namespace, workload, instance, warning: false, reason: action, message });
    } else if (event.type === "role") {
      const { workload, instance, role } = event;
      const [{ namespace, name }, message] = [workload, `${instance} is now ${role}`];
      void cluster.announce({ namespace, workload: name, instance, warning: false, reason: "RoleTaken", message });
    }
  };
}
