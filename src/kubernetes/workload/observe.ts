import { configReferences } from "../../api/bodies/references.ts";
import type { Desired, Workload } from "../../api/desired.ts";
import { memoised } from "../../api/memo.ts";
import { keyOf, type Named, parseKey } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { absentWorkload, type ObservedWorkload } from "../../api/observed.ts";
import { POD_SELECTION } from "../selections.ts";
import type { Session } from "../session.ts";
import type { Items, Listing } from "../wire/cache.ts";
import { BUDGETS, CLAIMS, CONFIG_MAPS, EVENTS, PODS, SECRETS, SERVICES, STATEFUL_SETS } from "../wire/resource.ts";
import { assembleWorkload, explain, unexplained, withOwnRoles } from "./assemble.ts";
import type { Contents } from "./contents.ts";
import { CONFIG_MAP_SELECTION, SECRET_SELECTION } from "./copies.ts";
import { releaseOf } from "./releases.ts";
import { latestWarnings, WARNING_SELECTION } from "./warnings.ts";

type Kind = keyof Contents;

interface Assembled {
  readonly workload: ObservedWorkload;
  readonly held: ReadonlyMap<string, number>;
  /** What it was assembled for. */
  readonly declared?: Workload;
  readonly sets?: ReadonlyMap<string, DeclaredObject>;
}

interface NamespaceState {
  readonly contents: Contents;
  /** Why kinds could not be listed. They are empty in `contents`. */
  readonly failures: ReadonlyMap<Kind, string>;
  readonly assembled: Map<string, Assembled>;
}

const NO_ITEMS: Items = new Map();
const KINDS: readonly Kind[] = ["configMaps", "sets", "pods", "services", "claims", "budgets", "secrets"];

/** Reads Workloads, and works a namespace out again only when something in it has changed. */
export class WorkloadObserver {
  readonly #session: Session;
  #namespaces = new Map<string, NamespaceState>();

  constructor(session: Session) {
    this.#session = session;
  }

  /** Fills the cache for the declared Workloads, while the inventory that names the others is being read. */
  async prefetch(desired: Desired): Promise<void> {
    await this.#list(desired.workloads.map(({ namespace }) => namespace));
  }

  async observe(desired: Desired, enrolled: readonly string[]): Promise<Record<string, ObservedWorkload>> {
    const declared = new Map(desired.workloads.map((workload) => [keyOf(workload), workload]));
    const names = [...new Set([...declared.keys(), ...enrolled])].sort().map(parseKey);
    const namespaces = [...new Set(names.map(({ namespace }) => namespace))];
    const listings = await this.#list(namespaces);
    const states = new Map(namespaces.map((namespace) => [namespace, this.#stateOf(namespace, listings)]));
    this.#namespaces = states;
    const assembled = names.flatMap((name) => {
      const state = states.get(name.namespace);
      return state ? [this.#assemble(name, state, declared.get(keyOf(name)), desired)] : [];
    });
    const troubled = assembled.filter(({ held }) => held.size > 0).map(({ workload }) => workload.namespace);
    const events = await this.#session.cache.listIn(EVENTS, troubled, WARNING_SELECTION);
    const releases = await this.#releases(assembled, desired);
    const entries = assembled.map(({ workload: seen, held }): [string, ObservedWorkload] => {
      const [set, release] = [seen.statefulSet, releases.get(seen)];
      const workload = release && typeof set === "object" ? { ...seen, statefulSet: { ...set, release } } : seen;
      const listing = held.size > 0 ? events.get(workload.namespace) : undefined;
      const explained =
        listing && "items" in listing ? explain(workload, held, latestWarnings(listing.items)) : workload;
      return [keyOf(workload), roundReadiness(explained, declared.get(keyOf(workload)))];
    });
    return Object.fromEntries(entries);
  }

  /** Of the gated StatefulSets that another tool applies. */
  async #releases(assembled: readonly Assembled[], desired: Desired) {
    const reads = assembled.flatMap(({ workload }) => {
      const { namespace, statefulSet: set } = workload;
      if (typeof set !== "object" || declaredSets(desired.objects).has(keyOf({ namespace, name: set.name }))) return [];
      const live = this.#namespaces.get(namespace)?.contents.sets.get(set.name) ?? {};
      return releaseOf(this.#session, live).then((release) => [workload, release] as const);
    });
    return new Map(await Promise.all(reads));
  }

  async #list(namespaces: readonly string[]): Promise<Record<Kind, ReadonlyMap<string, Listing>>> {
    const { cache } = this.#session;
    const [configMaps, sets, pods, services, claims, budgets, secrets] = await Promise.all([
      cache.listIn(CONFIG_MAPS, namespaces, CONFIG_MAP_SELECTION),
      cache.listIn(STATEFUL_SETS, namespaces),
      cache.listIn(PODS, namespaces, POD_SELECTION),
      cache.listIn(SERVICES, namespaces),
      cache.listIn(CLAIMS, namespaces),
      cache.listIn(BUDGETS, namespaces),
      cache.listIn(SECRETS, namespaces, SECRET_SELECTION),
    ]);
    return { configMaps, sets, pods, services, claims, budgets, secrets };
  }

  #stateOf(namespace: string, listings: Record<Kind, ReadonlyMap<string, Listing>>): NamespaceState {
    const failures = new Map<Kind, string>();
    const items = (kind: Kind): Items => {
      const listing = listings[kind].get(namespace) ?? { unreadable: `${kind} were not listed` };
      if ("items" in listing) return listing.items;
      failures.set(kind, listing.unreadable);
      return NO_ITEMS;
    };
    const contents: Contents = {
      configMaps: items("configMaps"),
      sets: items("sets"),
      pods: items("pods"),
      services: items("services"),
      claims: items("claims"),
      budgets: items("budgets"),
      secrets: items("secrets"),
    };
    const known = this.#namespaces.get(namespace);
    const unchanged = known && KINDS.every((kind) => known.contents[kind] === contents[kind]);
    return { contents, failures, assembled: unchanged ? known.assembled : new Map() };
  }

  #assemble(name: Named, state: NamespaceState, declared: Workload | undefined, desired: Desired): Assembled {
    const sets = declaredSets(desired.objects);
    // Whether a template's values are hidden depends on the commit, which is the same for many rounds.
    const known = state.assembled.get(name.name);
    let assembled =
      known?.declared === declared && (!known?.workload.statefulSet || known.sets === sets) ? known : undefined;
    if (!assembled) {
      const owner = { source: this.#session.source, workload: declared ?? name };
      const seen = assembleWorkload(owner, state.contents, (set) => sets.get(keyOf({ ...name, name: set })));
      const workload = withOwnRoles(seen, declared, state.contents);
      assembled = { workload, held: unexplained(workload, state.contents), declared, sets };
      state.assembled.set(name.name, assembled);
    }
    for (const [kind, unreadable] of state.failures) {
      if (kind === "secrets" && !copiesSecrets(assembled.workload, declared, desired)) continue;
      return { workload: { ...absentWorkload(name), unreadable }, held: new Map() };
    }
    return assembled;
  }
}

const declaredOfKind = (wanted: string) =>
  memoised(
    (objects: Desired["objects"]) =>
      new Map(objects.filter(({ kind }) => kind === wanted).map((object) => [keyOf(object), object])),
  );
const [declaredSecrets, declaredSets] = [declaredOfKind("Secret"), declaredOfKind("StatefulSet")];

/** A Workload that reads no Secret of the commit needs no permission on Secrets. */
function copiesSecrets(
  { record, namespace }: ObservedWorkload,
  declared: Workload | undefined,
  desired: Desired,
): boolean {
  const recorded = Object.values(record?.revisions ?? {}).flatMap(({ configs }) => configs);
  const referenced = (declared?.pools ?? [])
    .flatMap(({ template }) => configReferences(template))
    .filter(({ name }) => declaredSecrets(desired.objects).has(keyOf({ namespace, name })));
  return [...recorded, ...referenced].some(({ kind }) => kind === "Secret");
}

/** Kubernetes drops the fraction of the second in which a Pod turned Ready, which must not shorten `minReadySeconds`. */
function roundReadiness(workload: ObservedWorkload, declared: Workload | undefined): ObservedWorkload {
  const set = typeof workload.statefulSet === "object" ? workload.statefulSet : undefined;
  return declared?.minReadySeconds || set?.minReadySeconds ? roundedUp(workload) : workload;
}

const roundedUp = memoised((workload: ObservedWorkload): ObservedWorkload => {
  const pods = Object.entries(workload.pods).map(([instance, pod]) => [
    instance,
    pod.readySince === undefined ? pod : { ...pod, readySince: pod.readySince + 1_000 },
  ]);
  return { ...workload, pods: Object.fromEntries(pods) };
});
