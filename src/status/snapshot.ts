import { withHeadersHidden } from "../api/bodies/secrecy.ts";
import type { Capabilities } from "../api/capabilities.ts";
import type { Findings } from "../api/inventory.ts";
import { own } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import type { ClusterView, ObservedWorkload } from "../api/observed.ts";
import type { Standing } from "../api/plan.ts";
import type { WorkloadRecord } from "../api/record.ts";
import { formatTime, type StatusInput } from "./document.ts";
import { snapshotObjects } from "./objects.ts";
import type { Format } from "./stored.ts";

type Records = Readonly<Record<string, WorkloadRecord>>;

/** What an offline plan starts from. */
export interface Snapshot {
  readonly version: 1;
  readonly takenAt: string;
  /** The commit that was being upheld. */
  readonly commit: string;
  readonly view: ClusterView;
  /** What the charts were rendered for; absent while there has been none. */
  readonly capabilities?: Capabilities;
  /** By the release's key: what the charts have looked up, with no secret. */
  readonly findings?: Readonly<Record<string, Findings>>;
  /** Records that the cluster should have and does not show. They are kept until it has them back. */
  readonly lostRecords: Records;
}

export const SNAPSHOT: Format<Snapshot> = { path: "snapshot.json", version: 1, depth: 5 };

export function takeSnapshot(previous: Snapshot | undefined, input: StatusInput): Snapshot | undefined {
  const { view, standing } = input;
  if (!view || !standing) return previous;
  const workloads = Object.entries(view.workloads).map(([key, workload]) => [key, published(workload)] as const);
  return {
    version: SNAPSHOT.version,
    takenAt: formatTime(input.now),
    commit: input.upheld ?? input.commit,
    view: { ...view, workloads: Object.fromEntries(workloads), objects: snapshotObjects(view.objects) },
    capabilities: input.capabilities ?? previous?.capabilities,
    findings: Object.keys(input.findings ?? {}).length > 0 ? input.findings : undefined,
    lostRecords: lostRecords(recordsOf(previous), view, standing),
  };
}

function published({
  record,
  recordVersion,
  sets,
  marks: _renewedEveryFewMinutes,
  standstill: _saidByTheStatus,
  ...rest
}: ObservedWorkload): ObservedWorkload {
  // Each instance has a list of them all, and no plan depends on it.
  const withoutPeers = Object.entries(sets).map(([name, set]) => [
    name,
    { ...set, start: { ...set.start, peers: "" } },
  ]);
  return {
    ...rest,
    sets: Object.fromEntries(withoutPeers),
    // A record that version 0.1 wrote has its hooks' headers.
    record: record && { ...record, probes: withHeadersHidden(record.probes) },
    // The model needs some token for its compare-and-swap; the real one changes with every write.
    recordVersion: recordVersion === undefined ? undefined : "0",
  };
}

export function lostRecords(known: Records, view: ClusterView, standing: Standing): Records {
  const declared = new Set(standing.workloads.filter((report) => !report.deleted).map(keyOf));
  const lost = Object.entries(known).filter(([key]) => {
    const observed = own(view.workloads, key);
    if (observed?.record && observed.ownedBy === undefined) return false;
    return declared.has(key) || observed?.unreadable !== undefined || Object.keys(observed?.sets ?? {}).length > 0;
  });
  return Object.fromEntries(lost);
}

export function recordsOf(snapshot: Pick<Snapshot, "view" | "lostRecords"> | undefined): Records {
  const shown = Object.entries(snapshot?.view.workloads ?? {}).flatMap(([key, { record, ownedBy }]) =>
    record && ownedBy === undefined ? [[key, record] as const] : [],
  );
  return { ...snapshot?.lostRecords, ...Object.fromEntries(shown) };
}
