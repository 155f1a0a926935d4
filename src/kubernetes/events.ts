import { randomBytes } from "node:crypto";
import type { ClusterEvent } from "../api/cluster.ts";
import { LABELS } from "../api/names.ts";
import type { Session } from "./session.ts";
import { CONFIG_MAPS, collectionPath, EVENTS, PODS, STATEFUL_SETS } from "./wire/resource.ts";
import { recordName } from "./workload/record.ts";

const TIMEOUT_MS = 5_000;
const MAX_MESSAGE = 1_000;

/** A Workload is no object of the cluster, so its Events are about its record, and an instance's about what has its name. */
export async function announce({ client, cache, source }: Session, event: ClusterEvent): Promise<void> {
  const { namespace, workload, instance } = event;
  const name = instance ?? recordName(workload);
  const [podUid] = cache.uidsAt({ resource: PODS, namespace, name });
  const resource = instance === undefined ? CONFIG_MAPS : podUid ? PODS : STATEFUL_SETS;
  const [uid] = cache.uidsAt({ resource, namespace, name });
  const now = new Date().toISOString();
  const body = {
    apiVersion: "v1",
    kind: "Event",
    metadata: {
      namespace,
      name: `${name}.${randomBytes(8).toString("hex")}`,
      labels: { [LABELS.source]: source, [LABELS.workload]: workload },
    },
    involvedObject: { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name, uid },
    type: event.warning ? "Warning" : "Normal",
    reason: event.reason,
    message: event.message.slice(0, MAX_MESSAGE),
    source: { component: "pawl" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  const path = collectionPath(EVENTS, namespace);
  // An Event is a courtesy: the status branch has the same news.
  await client.request({ method: "POST", path, body, timeoutMs: TIMEOUT_MS, acceptThrottling: true }).catch(() => {});
}
