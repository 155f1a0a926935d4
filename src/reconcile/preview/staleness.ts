import type { Diagnostic } from "../../api/diagnostic.ts";
import { canonicalJson, own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { describeObject, objectKey } from "../../api/objects.ts";
import { GitFailure } from "../../git/index.ts";
import type { Manifests } from "../../manifest/index.ts";
import { type Snapshot, snapshotOf } from "../../status/index.ts";
import { listOf } from "../../status/plain-text.ts";
import { shortCommit } from "../../status/wording.ts";
import type { Source } from "../commits/source.ts";
import type { Proposal } from "./proposal.ts";

/** Why an offline plan may be wrong. */
export interface Staleness {
  readonly diagnostics: readonly Diagnostic[];
  /** The change removes something that may be running, and for which the snapshot gives no step. */
  readonly mayDestroy: boolean;
}

/** Undefined if the snapshot shows the cluster as the branch has it without this change. */
export async function stalenessOf(proposal: Proposal, proposed: Manifests): Promise<Staleness | undefined> {
  const snapshot = snapshotOf(proposal.branch);
  const { source } = proposal;
  const base = source && (await unlessUnreadable(baseOf(source, proposal)));
  if (snapshot && (base === undefined || snapshot.commit === base || snapshot.commit === proposal.commit))
    return undefined;
  const read = async (commit: string | undefined) =>
    source && commit !== undefined ? (await unlessUnreadable(source.read(commit)))?.manifests : undefined;
  const merged = await read(base);
  // An invalid commit is not applied, and one that changed only other folders needs no run.
  if (snapshot && (!merged || contentOf(merged) === contentOf(await read(snapshot.commit)))) return undefined;

  const unseen = merged ? removedUnseen(merged, proposed, snapshot) : [];
  const why = snapshot
    ? `The snapshot is of ${shortCommit(snapshot.commit)}, and the manifests have changed since, up to ${shortCommit(base ?? "")}. Either pawl has yet to apply that`
    : "The status branch has no snapshot, so the cluster is assumed to be empty. Either pawl has never run";
  const removal =
    unseen.length > 0 ? ` This change removes ${listOf(unseen)}, which may be running, and would then be deleted.` : "";
  const message = `${why}, or it cannot push its status, and then this plan is wrong.${removal}`;
  const code = snapshot ? "SnapshotBehind" : "NoSnapshot";
  return { diagnostics: [{ severity: "warning", code, message }], mayDestroy: unseen.length > 0 };
}

/** What the branch has without this change. A tip that is planned by itself is the change. */
async function baseOf(source: Source, { base, commit, workTree }: Proposal): Promise<string | undefined> {
  const tip = base ?? (await source.tip());
  return tip === commit && !workTree ? (await source.find(tip))?.parents[0] : tip;
}

async function unlessUnreadable<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof GitFailure) return undefined;
    throw error;
  }
}

function contentOf(manifests: Manifests | undefined): string {
  const all = manifests ? [...manifests.workloads, ...manifests.operations, ...manifests.objects] : [];
  return canonicalJson(all.map((one) => ({ ...one, origin: undefined })));
}

function removedUnseen(merged: Manifests, proposed: Manifests, snapshot: Snapshot | undefined): readonly string[] {
  const staying = new Set([...proposed.workloads.map(keyOf), ...proposed.objects.map(objectKey)]);
  const workloads = merged.workloads
    .map(keyOf)
    .filter((key) => !staying.has(key) && !own(snapshot?.view.workloads, key)?.record);
  const objects = merged.objects.filter(
    (one) => !staying.has(objectKey(one)) && !own(snapshot?.view.objects.live, objectKey(one)),
  );
  return [...workloads.map((key) => `Workload ${key}`), ...objects.map(describeObject)];
}
