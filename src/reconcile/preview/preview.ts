import type { Cluster, Progress } from "../../api/cluster.ts";
import type { Consent, Desired, Policy } from "../../api/desired.ts";
import { changedPart, type SourceBinding } from "../../api/inventory.ts";
import { keyOf } from "../../api/names.ts";
import { NO_OBJECTS } from "../../api/objects.ts";
import type { ClusterView, Observed, Suspension } from "../../api/observed.ts";
import { GitFailure } from "../../git/index.ts";
import { forecast } from "../../model/index.ts";
import { buildPlan, type PlanDocument, type PlanInput } from "../../report/index.ts";
import { commitInForce } from "../../status/document.ts";
import { reusedNames } from "../../status/history.ts";
import { checkBinding, snapshotOf, statusOf, witnessOf } from "../../status/index.ts";
import { shortCommit } from "../../status/wording.ts";
import { connectDuring } from "../cluster/connect.ts";
import { bindingOf } from "../commits/binding.ts";
import { consentSince, joinConsents } from "../commits/consent.ts";
import { windowNotices, withWindowsOpen } from "../explain/windows.ts";
import { flagsOf, type Settings } from "../settings.ts";
import { askProbes, rehearse } from "./dry-run.ts";
import { type Choice, type Proposal, readProposal } from "./proposal.ts";
import { changedSettings, changesAnyManifest, driftLeft, offlineAssumptions } from "./remarks.ts";
import { stalenessOf } from "./staleness.ts";

export interface PreviewOptions extends Choice {
  /** Plans against the status branch's snapshot, and asks no cluster. */
  readonly offline?: boolean;
  readonly allowPrune?: boolean;
  readonly drift?: Policy["drift"];
  /** Plans what taking over another cluster's status branch would do. */
  readonly rebind?: boolean;
  /** Plans as if the suspensions that this picks were lifted. */
  readonly lifts?: (suspension: Suspension) => boolean;
}

/** Its nodes and storage classes are unknown, which is not the same as none. */
const EMPTY_VIEW: ClusterView = {
  workloads: {},
  objects: NO_OBJECTS,
  volumeSnapshots: {},
  canResize: true,
  suspensions: [],
};

/** What a plan is made against: a cluster, the model, or a snapshot. */
interface Ground extends Pick<PlanInput, "source" | "snapshot"> {
  readonly progress?: Progress;
  readonly bound?: SourceBinding;
  /** The one to put hooks and dry runs to. */
  readonly cluster?: Cluster;
  readonly now: () => number;
  observe(desired: Desired): Promise<ClusterView>;
}

/** `pawl plan`. It writes nothing, to the cluster or to git. */
export async function previewPlan(settings: Settings, options: PreviewOptions = {}): Promise<PlanDocument> {
  if (options.offline) {
    const proposal = await readProposal(settings, options);
    return planOn(snapshotGround(proposal), proposal, settings, options);
  }
  const [{ cluster, close }, proposal] = await connectDuring(settings, "read", (connecting) =>
    readProposal(settings, options, connecting),
  );
  try {
    const [identity, progress, bound] = await Promise.all([
      cluster.identify(),
      cluster.readProgress(),
      cluster.readInventory().then((inventory) => inventory?.binding),
    ]);
    if (!options.rebind) checkBinding(proposal.branch, { cluster: identity, name: settings.name });
    const ground: Ground = {
      source: settings.simulate ? "simulated" : "live",
      progress,
      bound,
      cluster,
      now: () => cluster.now(),
      observe: (desired) => cluster.observe(desired),
    };
    return await planOn(ground, proposal, settings, options);
  } finally {
    await close();
  }
}

function snapshotGround({ branch }: Proposal): Ground {
  const snapshot = snapshotOf(branch);
  if (!snapshot)
    return { source: "offline", now: Date.now, observe: async (desired) => withBackups(EMPTY_VIEW, desired) };
  const accepted = commitInForce(statusOf(branch));
  // The model's clock runs ahead of ours, and a plan must not be made at a time before its snapshot.
  const now = Math.max(Date.now(), Date.parse(snapshot.takenAt));
  return {
    source: "offline",
    snapshot: { takenAt: snapshot.takenAt, commit: snapshot.commit },
    progress: accepted === undefined ? undefined : { commit: accepted },
    bound: snapshot.view.objects.inventory?.binding,
    now: () => now,
    observe: async (desired) => withBackups(snapshot.view, desired),
  };
}

/** Otherwise an Operation with `fromBackup` would have no steps offline, and its loss of data would go untold. */
function withBackups(view: ClusterView, { operations }: Desired): ClusterView {
  const named = operations.flatMap(({ namespace, request }) =>
    ("fromBackup" in request ? request.fromBackup : []).map(({ snapshot }) => keyOf({ namespace, name: snapshot })),
  );
  const ready = Object.fromEntries(named.map((key) => [key, "ready"] as const));
  return { ...view, volumeSnapshots: { ...ready, ...view.volumeSnapshots } };
}

async function acceptedWorkloads({ source }: Proposal, { progress }: Ground): Promise<Desired["workloads"]> {
  try {
    return (progress && (await source?.read(progress.commit))?.manifests?.workloads) ?? [];
  } catch (error) {
    if (error instanceof GitFailure) return [];
    throw error;
  }
}

/** A function that gives the policy in force once these commits have been accepted. */
async function policiesOf(
  ground: Ground,
  { source, commit }: Proposal,
  settings: Settings,
  options: PreviewOptions,
): Promise<(...commits: readonly (string | undefined)[]) => Promise<Policy>> {
  const last = { bound: ground.bound, accepted: ground.progress?.commit };
  const binding =
    source && commit
      ? await bindingOf(source, commit, last, { name: settings.name, rebind: options.rebind })
      : undefined;
  return async (...commits) => {
    const consents: (Consent | undefined)[] = [
      { allowPrune: options.allowPrune },
      changedPart(last.bound, binding) ? {} : ground.progress,
    ];
    for (const to of commits) {
      if (source && to) consents.push(await consentSince(source, { from: last.accepted, to }, last.bound, binding));
    }
    return {
      source: settings.name,
      drift: options.drift ?? "correct",
      allowPrune: false,
      ...joinConsents(...consents),
      binding,
    };
  };
}

async function planOn(
  ground: Ground,
  proposal: Proposal,
  settings: Settings,
  options: PreviewOptions,
): Promise<PlanDocument> {
  const { commit, workTree, manifests, diagnostics } = proposal;
  const heading = {
    name: settings.name,
    flags: flagsOf(settings),
    commit,
    workTree,
    source: ground.source,
    snapshot: ground.snapshot,
  };
  if (!manifests) return buildPlan({ ...heading, now: ground.now(), diagnostics });

  const policyAt = await policiesOf(ground, proposal, settings, options);
  const desired = { ...manifests, policy: await policyAt(commit, proposal.base) };
  const view = await ground.observe(desired);
  const attempts = ground.cluster
    ? await askProbes(ground.cluster, view, () => acceptedWorkloads(proposal, ground))
    : {};
  const suspensions = view.suspensions.filter((one) => !options.lifts?.(one));
  const observed: Observed = { ...view, suspensions, attempts, witness: witnessOf(proposal.branch) };
  const now = ground.now();
  const rehearsal =
    ground.source === "live" && ground.cluster
      ? await rehearse(ground.cluster, withWindowsOpen(desired), observed, now)
      : { forecast: forecast(withWindowsOpen(desired), observed, now), diagnostics: [] };

  const assumptions = ground.source === "offline" ? offlineAssumptions(desired, view, rehearsal.forecast) : [];
  const staleness = ground.source === "offline" ? await stalenessOf(proposal, manifests) : undefined;
  const input = {
    staleness,
    assumptions,
    ...heading,
    now,
    desired,
    forecast: rehearsal.forecast,
    diagnostics: [
      ...diagnostics,
      ...rehearsal.diagnostics,
      ...driftLeft(rehearsal.forecast),
      ...windowNotices(desired, rehearsal.forecast.steps, now),
      ...reusedNames(proposal.branch.history.value?.operations ?? [], manifests.operations),
    ],
  };
  const baseCommit = proposal.base ?? ground.progress?.commit;
  const isIdle = rehearsal.forecast.steps.length === 0 && !changesAnyManifest(rehearsal.forecast, view);
  if (baseCommit === undefined || !proposal.source || isIdle || options.lifts) return buildPlan(input);
  try {
    const base = await proposal.source.read(baseCommit);
    if (!base.manifests) return buildPlan(input);
    const baseDesired = { ...base.manifests, policy: await policyAt(baseCommit) };
    const baseObserved = { ...observed, ...(await ground.observe(baseDesired)) };
    const remarks = [...input.diagnostics, ...changedSettings(base.manifests.workloads, manifests.workloads)];
    return buildPlan({
      ...input,
      diagnostics: remarks,
      base: forecast(withWindowsOpen(baseDesired), baseObserved, now),
    });
  } catch (error) {
    if (!(error instanceof GitFailure)) throw error;
    const assumption = `Commit ${shortCommit(baseCommit)}, which the cluster last accepted, cannot be read, so work already under way is not told from this change's.`;
    return buildPlan({ ...input, assumptions: [...assumptions, assumption] });
  }
}
