import { Failure } from "../../api/failure.ts";
import { LABELS, type Named } from "../../api/names.ts";
import type { ObservedWorkload, Suspension } from "../../api/observed.ts";
import { POD_SELECTION } from "../selections.ts";
import type { Session } from "../session.ts";
import { StateDocuments } from "../state/documents.ts";
import type { Items, Selection } from "../wire/cache.ts";
import { CONFIG_MAPS, labelOf, nameOf, PODS, type Resource, STATEFUL_SETS } from "../wire/resource.ts";
import { assembleWorkload } from "./assemble.ts";
import { CONFIG_MAP_SELECTION } from "./copies.ts";
import { recordName } from "./record.ts";
import { readStandstill, standstillName } from "./standstill.ts";

const NONE: Items = new Map();

export interface Glance {
  /** Without its claims, Services and budget. */
  readonly seen: ObservedWorkload;
  /** Those of its `--name`. Empty where they may not be read. */
  readonly suspensions: readonly Suspension[];
  /** The Workloads that have a record in its namespace. */
  readonly neighbours: readonly string[];
}

/** Reads a Workload of any `--name` with no manifest, and needs only to list three kinds in its namespace. */
export async function glanceAt(session: Session, { namespace, name }: Named): Promise<Glance> {
  session.cache.begin();
  const list = async (resource: Resource, selection?: Selection): Promise<Items> => {
    const listing = await session.cache.list(resource, namespace, selection);
    if ("items" in listing) return listing.items;
    throw new Failure(`Cannot read ${resource.plural} in namespace ${namespace}: ${listing.unreadable}`);
  };
  const [configMaps, sets, pods] = await Promise.all([
    list(CONFIG_MAPS, CONFIG_MAP_SELECTION),
    list(STATEFUL_SETS),
    list(PODS, POD_SELECTION),
  ]);
  const [record, standstill] = [configMaps.get(recordName(name)), configMaps.get(standstillName(name))];
  const source = labelOf(record ?? standstill ?? {}, LABELS.source);
  // Until it has a record, a Workload is taken to gate the StatefulSet of its own name.
  const statefulSet = (standstill && readStandstill(standstill)?.statefulSet) ?? name;
  const owner = { source: source ?? "", workload: { namespace, name, statefulSet } };
  const contents = { configMaps, sets, pods, services: NONE, claims: NONE, budgets: NONE, secrets: NONE };
  return {
    seen: assembleWorkload(owner, contents, () => undefined),
    suspensions: source === undefined ? [] : await suspensionsOf({ ...session, source }),
    neighbours: [...configMaps.values()].flatMap((one) => {
      const workload = labelOf(one, LABELS.workload) ?? "";
      return nameOf(one) === recordName(workload) ? workload : [];
    }),
  };
}

/** A pipeline's account may be confined to its own namespace. It then learns of a suspension by running out of time. */
function suspensionsOf(session: Session): Promise<readonly Suspension[]> {
  return new StateDocuments(session).observeSuspensions().catch((error: unknown) => {
    if (error instanceof Failure) return [];
    throw error;
  });
}
