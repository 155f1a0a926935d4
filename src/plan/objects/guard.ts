import { isSecret } from "../../api/bodies/object-body.ts";
import { consentName } from "../../api/bodies/retention.ts";
import { type Counts, isAskedFor } from "../../api/counts.ts";
import type { HeldRemoval, InventoryEntry, SourcePart } from "../../api/inventory.ts";
import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import type { Named } from "../../api/names.ts";
import {
  DEFINITION,
  describeObject,
  groupKind,
  NAMESPACE,
  type ObjectName,
  type ObservedObject,
} from "../../api/objects.ts";

const STORES = new Set([NAMESPACE, DEFINITION, "/PersistentVolumeClaim", "/PersistentVolume"]);
const MASS_DELETION = 10;
const NAMES_LISTED = 5;

/** Deleting one of these deletes data that no manifest can bring back. */
export function holdsData(name: ObjectName): boolean {
  return STORES.has(groupKind(name));
}

/** Whether Kubernetes itself deletes a StatefulSet's claims on that occasion. */
export function deletesClaims(
  name: ObjectName,
  body: JsonObject | undefined,
  when: "whenDeleted" | "whenScaled",
): boolean {
  return (
    groupKind(name) === "apps/StatefulSet" &&
    stringAt(body, "spec", "persistentVolumeClaimRetentionPolicy", when) === "Delete" &&
    objectsAt(body, "spec", "volumeClaimTemplates").length > 0
  );
}

/** Whether deleting the object deletes claims that belong to it. */
export function takesClaimsAlong(name: ObjectName, live: ObservedObject | undefined): boolean {
  return live?.ownsClaims === true || deletesClaims(name, live?.body, "whenDeleted");
}

/** Why a loss needs consent. */
export interface Objection {
  readonly reason: string;
  /** What the consent has to name. */
  readonly names: readonly Named[];
}

function isMassDeletion(lost: number, total: number): boolean {
  return lost > MASS_DELETION && lost * 2 > total;
}

function reboundReason(part: SourcePart): string {
  return `${part === "repository" ? "the repository" : `--${part}`} has changed`;
}

/** Something of the inventory that is no longer declared. */
export interface Pruning {
  readonly name: ObjectName;
  /** The Workload that it belongs to. Consent for that covers it. */
  readonly owner?: Named;
  readonly removal: HeldRemoval;
  readonly rebound?: SourcePart;
}

/** What speaks against a prune for its size alone. */
export function objectionToSize(prune: readonly Pruning[]): string | undefined {
  const total = prune.reduce((least, { removal }) => Math.min(least, removal.of), Number.POSITIVE_INFINITY);
  return isMassDeletion(prune.length, total)
    ? `it would delete ${prune.length} of ${Math.max(total, prune.length)} objects`
    : undefined;
}

/** `declared` counts what the commit still has. */
export function objectionToPrune(prune: readonly Pruning[], declared: number): Objection | undefined {
  if (prune.length === 0) return undefined;
  const against = (reason: string, some: readonly Pruning[]) => ({
    reason,
    names: some.map(({ name, owner }) => owner ?? name),
  });
  if (declared === 0) return against("nothing is declared any more, which a wrong --path also looks like", prune);
  const size = objectionToSize(prune);
  if (size) return against(size, prune);
  const singled = prune.filter(({ rebound, removal }) => rebound ?? removal.remnant ?? removal.running);
  const part = singled.find(({ rebound }) => rebound)?.rebound;
  if (part) return against(reboundReason(part), singled);
  const precious = singled.filter(({ removal }) => removal.running).map(({ name }) => name);
  const [withVolumes, secret] = [precious.find((name) => !isSecret(name)), precious.find(isSecret)];
  if (withVolumes) return against(`${describeObject(withVolumes)} has volumes`, singled);
  if (secret) return against(`${describeObject(secret)} has generated values that volumes were made with`, singled);
  return singled.length > 0 ? against("it is the rest of a mass deletion", singled) : undefined;
}

/** The claims that a Workload or a StatefulSet would lose by shrinking. */
export interface ScaleIn {
  readonly name: Named;
  readonly lost: readonly string[];
  /** How many claims it has, the lost ones included. */
  readonly total: number;
  /** What the repository lacks, where that is why a claim would go: "pool hot is no longer written". */
  readonly absent?: string;
  readonly rebound?: SourcePart;
}

/** The `absent` of a scale-in to a count that only shows through, from a chart's defaults or from a base. */
export function unwrittenCount(count: number, counts: Counts | undefined, entry: InventoryEntry | undefined) {
  if (!counts) return undefined;
  if (!entry?.dormant) return `pawl has not seen these files ask for more, and cannot tell whether ${count} is meant`;
  return isAskedFor(count, counts, entry.dormant)
    ? undefined
    : `the count of ${count} is only a default, and no edit of the repository asks for it`;
}

/** What an inventory entry is to remember. While a scale-in is held, that is the lines of before it. */
export function dormantLines(counts: Counts | undefined, shrinks: boolean, entry: InventoryEntry | undefined) {
  return shrinks ? entry?.dormant : counts?.dormant;
}

export function objectionToScaleIn({ name, lost, total, absent, rebound }: ScaleIn): Objection | undefined {
  const against = (reason: string) => ({ reason, names: [name] });
  if (lost.length === 0) return undefined;
  if (absent) return against(absent);
  if (isMassDeletion(lost.length, total)) return against(`it would delete ${lost.length} of ${total} claims`);
  return rebound && against(reboundReason(rebound));
}

export function listSome(labels: readonly string[]): string {
  const more = labels.length - NAMES_LISTED;
  return labels.slice(0, NAMES_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** `loss` is a noun phrase, such as "pruning of Workload shop/db". */
export function describeHold(loss: string, { reason, names }: Objection): string {
  const distinct = [...new Set(names.map(consentName))];
  const consent = distinct.length > NAMES_LISTED ? "true" : distinct.join(", ");
  return `${loss} is held: ${reason}. To go ahead, pass --allow-prune, or push an empty commit with "Pawl-Allow-Prune: ${consent}" in its message`;
}

export function describeScaleInHold({ name, lost }: ScaleIn, objection: Objection): string {
  return describeHold(`scaling in ${name.name}, which deletes ${listSome(lost)},`, objection);
}
