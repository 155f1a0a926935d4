import type { Desired } from "../../api/desired.ts";
import type { JsonObject } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import type { FieldDrift, ObservedObjects } from "../../api/objects.ts";
import type { Session } from "../session.ts";

/** What this process knows of the plain objects beyond the cache. Losing it costs one repeated apply at most. */
export interface Memory {
  /** By `objectKey`: the applies that succeeded, and that the inventory has yet to record. */
  readonly applied: Map<
    string,
    { readonly uid: string; readonly digest: string; readonly stayed: readonly FieldDrift[] }
  >;
  /** The last observation, with the manifests and the live objects, by `objectKey`, that it came from. */
  last?: {
    readonly desired: Desired;
    readonly objects: ObservedObjects;
    readonly live: ReadonlyMap<string, JsonObject>;
  };
}

export const memoryOf = memoised((_session: Session): Memory => ({ applied: new Map() }));
