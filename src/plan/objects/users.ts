import { podNeeds } from "../../api/bodies/pod-needs.ts";
import type { Origin } from "../../api/diagnostic.ts";
import { inventoryName } from "../../api/inventory.ts";
import { type JsonObject, objectAt, own, stringAt } from "../../api/json.ts";
import { ANNOTATIONS, keyOf } from "../../api/names.ts";
import { describeKey, describeObject, type ObjectName } from "../../api/objects.ts";
import type { Catalogue } from "./catalogue.ts";
import type { WorkloadFacts } from "./context.ts";
import type { Draft } from "./draft.ts";
import type { Dropped } from "./dropped.ts";
import { podSpecsOf } from "./references.ts";

/** Who still needs an object, for people: `Deployment shop/web`. */
interface User {
  readonly label: string;
  /** The manifest that refers to it, and the field. */
  readonly declared?: { readonly origin: Origin; readonly through: string };
  /** The Workload reads it through a copy, so without its manifest the instances would restart. */
  readonly copies?: boolean;
}

/** By `objectKey`: a Pod template that needs it, be that declared or of something that stays in the cluster. */
function templateUsers(draft: Draft, { listed }: Catalogue): ReadonlyMap<string, User> {
  const users = new Map<string, User>();
  const note = (namespace: string, specs: readonly JsonObject[], user: (key: string, through: string) => User) => {
    for (const { key, through, optional } of specs.flatMap((spec) => podNeeds(namespace, spec))) {
      if (!optional && !users.get(key)?.copies) users.set(key, user(key, through));
    }
  };
  for (const [key, entry] of draft.objects) {
    const [name, body] = [inventoryName(key, entry), own(draft.cluster.live, key)?.body];
    if (!body || !entry.removal || entry.removal.verdict === "allowed") continue;
    note(name.namespace, podSpecsOf(body), () => ({ label: describeObject(name) }));
    const service = name.kind === "StatefulSet" ? stringAt(body, "spec", "serviceName") : undefined;
    if (service) users.set(`/Service/${name.namespace}/${service}`, { label: describeObject(name) });
  }
  for (const { object } of listed) {
    note(object.namespace, podSpecsOf(object.body), (_, through) => ({
      label: describeObject(object),
      declared: { origin: object.origin, through },
    }));
  }
  for (const workload of draft.desired.workloads) {
    const { namespace, origin, pools } = workload;
    const revisions = Object.values(own(draft.observed.workloads, keyOf(workload))?.record?.revisions ?? {});
    const copied = revisions.flatMap(({ configs }) => configs.map(({ kind, name }) => `/${kind}/${namespace}/${name}`));
    const specs = pools.map(({ template }) => objectAt(template, "spec"));
    note(namespace, specs, (key, through) => ({
      label: `Workload ${keyOf(workload)}`,
      declared: { origin, through },
      copies: copied.includes(key),
    }));
  }
  return users;
}

/** The Workload that keeps the object from being pruned. One that has handed its StatefulSet back keeps nothing. */
function keeperOf(draft: Draft, key: string): WorkloadFacts | undefined {
  return draft.ownersOf(key).find(({ key: workload, declared, suspended, belongings }) => {
    if (suspended) return true;
    const handsBack =
      !declared && belongings?.set !== undefined && draft.workloads.get(workload)?.removal?.verdict === "allowed";
    return !handsBack && belongings?.needed.includes(key);
  });
}

/** A controller whose Pods need the object. Those that go in this very prune do not count. */
export function stayingController(draft: Draft, key: string): string | undefined {
  return own(draft.cluster.live, key)?.usedBy?.find(
    (each) => draft.objects.get(each)?.removal?.verdict !== "allowed" || keeperOf(draft, each),
  );
}

function runningUser(draft: Draft, key: string): User | undefined {
  const [keeper, controller] = [keeperOf(draft, key), stayingController(draft, key)];
  if (keeper) return { label: `Workload ${keeper.key}` };
  return controller === undefined ? undefined : { label: describeKey(controller) };
}

/**
 * Configuration that has left both git and the cluster stays in the inventory, and so is looked for, while a Workload
 * would restart into its absence.
 */
export function holdForLostConfigs(draft: Draft, catalogue: Catalogue): void {
  const { live, unreadable } = draft.cluster;
  const lost = Object.keys(draft.stored.objects).filter(
    (key) => !catalogue.byKey.has(key) && !own(live, key) && own(unreadable, key) === undefined,
  );
  const templates = lost.length > 0 ? templateUsers(draft, catalogue) : undefined;
  for (const key of lost) {
    const [entry, user] = [own(draft.stored.objects, key), templates?.get(key)];
    if (!entry || !user?.copies || !user.declared) continue;
    const name = inventoryName(key, entry);
    draft.objects.set(key, entry);
    draft.pending.set(key, "is neither declared nor in the cluster");
    draft.wait(name, "blocked", "InUse", `is gone, and ${user.label} still uses it`);
    const message = `${user.label} refers in ${user.declared.through} to ${describeObject(name)}, which is neither declared nor in the cluster, so nothing restarts; declare it again, or remove the reference`;
    draft.diagnose(user.declared.origin, "error", "InUse", message);
  }
}

function explain(draft: Draft, key: string, name: ObjectName, { label, declared, copies }: User): void {
  if (!declared) return;
  if (copies) draft.pending.set(key, "is no longer declared");
  const message = `${label} refers in ${declared.through} to ${describeObject(name)}, which is no longer declared. It stays${copies ? ", and nothing restarts" : ""}; declare it again, remove the reference, or annotate it ${ANNOTATIONS.prune}=false with kubectl to hand it over`;
  draft.diagnose(declared.origin, copies ? "error" : "warning", "InUse", message);
}

/** Those of the dropped things that the guard lets go and no Pod needs. One that is needed waits by itself. */
export function withoutUsers(
  draft: Draft,
  catalogue: Catalogue,
  dropped: readonly Dropped[],
  unheld: ReadonlySet<Dropped>,
): readonly Dropped[] {
  if (dropped.length === 0) return dropped;
  const templates = templateUsers(draft, catalogue);
  return dropped.filter((item) => {
    const { key, name, live } = item;
    const user = live?.terminating ? undefined : (templates.get(key) ?? runningUser(draft, key));
    if (user) explain(draft, key, name, user);
    if (!user || !unheld.has(item)) return unheld.has(item);
    const predicate = `is no longer declared, and stays while ${user.label} still uses it`;
    draft.wait(name, user.copies ? "blocked" : "hold", "InUse", predicate);
    return false;
  });
}
