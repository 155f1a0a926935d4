import type { Cluster } from "../../api/cluster.ts";
import { keyOf } from "../../api/names.ts";
import type { Listener } from "../events.ts";
import { Unseen } from "../unseen.ts";

/** Leaves a Kubernetes Event for each step on a Workload, and when one stalls. */
export function announceTo(cluster: Cluster): Listener {
  const stalls = new Unseen();
  return (event) => {
    if (event.type === "step") {
      const { kind, namespace, name, instance, action, reason } = event.step;
      const workload = kind === "Workload" ? name : event.step.workload;
      if (workload === undefined) return;
      const message = `${action} ${instance ?? `${kind} ${name}`}: ${reason}`;
      void cluster.announce({ namespace, workload, instance, warning: false, reason: action, message });
    }
    if (event.type === "round") {
      const stalled = event.standing.workloads.filter(({ phase }) => phase === "Stalled");
      for (const { namespace, name, waits } of stalls.of(stalled, keyOf)) {
        const message = waits.map((wait) => wait.message).join("; ");
        void cluster.announce({ namespace, workload: name, warning: true, reason: "Stalled", message });
      }
    }
  };
}
