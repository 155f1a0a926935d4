import type { Backup } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import type { Instance } from "../record/draft.ts";
import { isGoing } from "../record/life.ts";
import { isAvailable } from "./condition.ts";
import type { Facts, Known } from "./facts.ts";
import { type Hindrance, hindrance } from "./waits.ts";

export function hasAvailablePeer(facts: Facts, instance: Instance): boolean {
  const { record } = facts;
  const stays = (one: Instance): boolean => one.state === "active" && !one.trial && !isGoing(record, one);
  return record.instances.some((one) => one !== instance && stays(one) && isAvailable(facts, one));
}

/** Why volumes cannot be restored from these VolumeSnapshots now. `text` is a whole clause. */
export function whyBackupIsUnusable({ id, observed }: Known, backups: readonly Backup[] = []): Hindrance | undefined {
  for (const { snapshot } of backups) {
    const state = own(observed.volumeSnapshots, `${id.namespace}/${snapshot}`);
    const name = `VolumeSnapshot ${snapshot}`;
    if (state === "missing") return hindrance("SnapshotMissing", `${name} does not exist`, "blocked");
    if (state === "unready") return hindrance("SnapshotNotReady", `${name} is not ready to use`);
    if (state === undefined) return hindrance("SnapshotUnknown", `${name} could not be read`);
  }
  return undefined;
}
