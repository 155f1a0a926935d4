import type { Action } from "../../api/action.ts";
import type { Desired } from "../../api/desired.ts";
import { INVENTORY_VERSION, type Inventory } from "../../api/inventory.ts";
import { own, sameJson } from "../../api/json.ts";
import { Latest } from "../../api/memo.ts";
import type { Observed } from "../../api/observed.ts";
import { applyDeclared } from "./apply.ts";
import { type Catalogue, catalogueOf } from "./catalogue.ts";
import type { ObjectContext, ObjectPlan } from "./context.ts";
import { Draft } from "./draft.ts";
import { enrol } from "./enrol.ts";
import { prune } from "./prune.ts";
import { releaseRecords } from "./releases.ts";

export type { ObjectContext, ObjectPlan, WorkloadFacts } from "./context.ts";

const catalogues = new Latest<Catalogue>();
const plans = new Latest<ObjectPlan>();

/** Everything but the objects themselves that the plan depends on. A rollout's many rounds leave it the same. */
function circumstances({ policy }: Desired, observed: Observed, context: ObjectContext): string {
  const attempts = Object.entries(observed.attempts).filter(([key]) => key.startsWith("object:"));
  const workloads = context.workloads.map((facts) => {
    const { ownedBy, unreadable, record, sets = {}, claims = {} } = own(observed.workloads, facts.key) ?? {};
    return facts.declared
      ? [
          facts,
          ownedBy,
          unreadable,
          !record?.pause,
          Object.keys(sets).length + Object.keys(claims).length > 0,
          Object.values(record?.revisions ?? {}).map(({ configs }) => configs),
        ]
      : [facts, unreadable, record?.deleted, record?.retention, claims];
  });
  const { scaledByPause, gated = [], createWith = [], aroundPods = [], holdPruning } = context;
  return JSON.stringify([
    policy,
    attempts,
    workloads,
    [...scaledByPause],
    [...gated],
    [...createWith],
    [...aroundPods],
    holdPruning,
  ]);
}

function inventoryWrite(draft: Draft): Action | undefined {
  const inventory: Inventory = {
    version: INVENTORY_VERSION,
    binding: draft.desired.policy.binding ?? draft.stored.binding,
    objects: Object.fromEntries(draft.objects),
    workloads: Object.fromEntries(draft.workloads),
    releases: releaseRecords(draft),
  };
  if (sameJson(inventory, draft.stored)) return undefined;
  const expectedVersion = draft.cluster.inventoryVersion;
  return {
    key: "inventory",
    token: expectedVersion ?? "",
    change: { type: "WriteInventory", inventory, ...(expectedVersion === undefined ? {} : { expectedVersion }) },
  };
}

function decide(draft: Draft, catalogue: Catalogue): ObjectPlan {
  applyDeclared(draft, catalogue);
  enrol(draft);
  const removable = prune(draft, catalogue);
  const first = inventoryWrite(draft);
  const { actions, reports, waits, drift, pending, onHold, awaitConsent, behindWave, moving, wakeAt } = draft;
  const enrolled = Object.keys(draft.stored.workloads).filter((key) => draft.workloads.has(key));
  return {
    ...(first && { first }),
    actions,
    reports,
    waits,
    drift,
    diagnostics: [...catalogue.diagnostics, ...draft.diagnostics],
    pending,
    onHold,
    autoscaled: new Set(catalogue.listed.flatMap(({ key, autoscaler }) => (autoscaler ? key : []))),
    enrolled: new Set(enrolled),
    removable,
    awaitConsent,
    behindWave,
    rebound: new Map([...draft.workloads].flatMap(([key, { rebound }]) => (rebound ? [[key, rebound]] : []))),
    moving,
    wakeAt,
  };
}

/** Plans the plain objects and the inventory. The result is shared between calls, and nothing in it hangs on the time. */
export function planObjects(desired: Desired, observed: Observed, context: ObjectContext): ObjectPlan {
  const { kinds } = observed.objects;
  const catalogue = catalogues.get(desired.objects, [kinds, [...context.referenced].join(" ")], () =>
    catalogueOf(desired.objects, kinds, context.referenced),
  );
  const inputs = [catalogue, desired.workloads, desired.releases, circumstances(desired, observed, context)];
  return plans.get(observed.objects, inputs, () => decide(new Draft(desired, observed, context), catalogue));
}
