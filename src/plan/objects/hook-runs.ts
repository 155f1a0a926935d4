import { appliedDigest } from "../../api/bodies/object-body.ts";
import type { Workload } from "../../api/desired.ts";
import type { HookPhase, JobRun } from "../../api/inventory.ts";
import { digest, numberAt, own } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import { describeObject, groupKind } from "../../api/objects.ts";
import { segmentName } from "../../api/path.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import { pendingDifferences } from "./change.ts";
import { confirmed, type Draft } from "./draft.ts";
import { phasesLeft } from "./hooks.ts";
import { observedRun, runsToEnd } from "./jobs.ts";

/** What a hook belongs to: its Chart, or else all that the name declares. */
interface Release {
  /** The Chart's. */
  readonly key?: string;
  readonly hooks: readonly Listed[];
  readonly objects: readonly Listed[];
  readonly workloads: readonly Workload[];
}

/**
 * Inventories hold it, so a new formula would run every hook again. Version 0.2 took a gated StatefulSet `asApplied`,
 * which has no replicas and changes with Operations.
 */
function revisionOf({ hooks, objects, workloads }: Release, asApplied = false): string {
  const manifests = [...hooks, ...objects].map(
    ({ key, object }) => `${key} ${appliedDigest((!asApplied && object.written) || object.body)}`,
  );
  const instances = workloads.map(({ namespace, name, pools }) => [
    namespace,
    name,
    pools.map((pool) => [pool.name, pool.replicas, pool.template, pool.volumes]),
  ]);
  return digest([manifests.sort(), instances], 16);
}

/** Namespaces, and what the hooks themselves need, come before an installation and so are no sign of one. */
function isInstalled(draft: Draft, { hooks, objects, workloads }: Release): boolean {
  const needed = new Set(hooks.flatMap(({ needs }) => needs));
  const signs = objects.filter((item) => item.stage > 0 && !item.hook && !needed.has(item));
  if (signs.length + workloads.length === 0) return hooks.some(({ key }) => own(draft.stored.objects, key)?.uid);
  return (
    signs.some(({ key }) => own(draft.cluster.live, key) ?? own(draft.cluster.unreadable, key)) ||
    workloads.some((workload) => {
      const { unreadable, sets = {}, claims = {} } = own(draft.observed.workloads, keyOf(workload)) ?? {};
      return unreadable !== undefined || Object.keys(sets).length + Object.keys(claims).length > 0;
    })
  );
}

/** Taking over what another tool installed changes only labels and annotations. */
function differsFromCluster(draft: Draft, { objects, workloads }: Release): boolean {
  const differs = ({ key, object, autoscaler, hook }: Listed): boolean => {
    const live = own(draft.cluster.live, key);
    if (!live) return !hook;
    const applied = own(draft.stored.objects, key)?.applied;
    if (applied !== undefined) return applied !== appliedDigest(object.body);
    const changes = pendingDifferences(object, live, autoscaler !== undefined);
    return (
      live.otherValues !== undefined || changes.some(({ path: [first] }) => first && segmentName(first) !== "metadata")
    );
  };
  return objects.some(differs) || workloads.some((workload) => draft.factsOf(keyOf(workload))?.changed);
}

/** A Chart's hook runs once for each revision. Undefined for the first, which may be an adoption and no installation. */
function runOfChart(draft: Draft, release: string, { key, hook }: Listed): JobRun | undefined {
  const [stored, last] = [own(draft.stored.releases, release), own(draft.stored.objects, key)?.run];
  const record = draft.desired.releases?.find((one) => one.key === release)?.record;
  // The release is held, or this is the revision that the run was decided for.
  if (stored && last && (!record || (record.inputs === stored.inputs && record.revision === stored.revision)))
    return last;
  if (!record || (record.revision === 1 && !record.byHelm)) return undefined;
  const of = digest([record.revision, record.inputs], 16);
  if (record.byHelm) return { of, state: "skipped" };
  if (hook?.upgrade.length) return newRun(of, hook.upgrade);
  return last?.install && isUnfinished(last) ? { ...newRun(of, hook?.install), install: true } : newRun(of);
}

function newRun(of: string, phases: readonly HookPhase[] = []): JobRun {
  return { of, state: phases.length > 0 ? "due" : "skipped", ...(phases.length > 1 && { phases }) };
}

/** The run as its Job shows it. One that has succeeded is due again at once if the hook has another phase. */
function present(draft: Draft, { key, object }: Listed, recorded: JobRun): JobRun {
  const [live, entry] = [own(draft.cluster.live, key), own(draft.stored.objects, key)];
  const run = observedRun(recorded, object, entry && confirmed(entry, live), live);
  const phases = run.phases?.slice(1) ?? [];
  return run.state === "succeeded" && phases.length > 0 ? { ...run, state: "due", phases } : run;
}

function isUnfinished(run: JobRun | undefined): boolean {
  return run !== undefined && run.state !== "succeeded" && run.state !== "skipped";
}

/** Some charts take surplus members out of their cluster in such a Job, all at once and unknown to the gate. */
function warnOfScaleIn(draft: Draft, { object: job }: Listed, { objects }: Release): void {
  for (const { key, object } of objects) {
    const [from = 0, to] = [
      own(draft.cluster.live, key)?.scale?.replicas,
      numberAt(object.written, "spec", "replicas"),
    ];
    if (to === undefined || to >= from) continue;
    const message = `${describeObject(job)} runs before ${describeObject(object)} scales in from ${from} to ${to}, and outside the gate. If it removes members itself, turn it off in the chart's values and leave that to the Workload's decommission hook`;
    draft.diagnose(job.origin, "warning", "HookBeforeScaleIn", message);
  }
}

function runsIn(draft: Draft, release: Release): readonly (readonly [string, JobRun])[] {
  const { objects: entries } = draft.stored;
  const of = revisionOf(release);
  const nextRun = ({ key, object, hook }: Listed): JobRun => {
    const entry = own(entries, key);
    if (entry?.run?.of === of) return entry.run;
    if (entry?.run?.of === revisionOf(release, true)) return { ...entry.run, of };
    if (!isInstalled(draft, release) || (isUnfinished(entry?.run) && !hook?.upgrade.length)) {
      return { ...newRun(of, hook?.install), install: true };
    }
    const isManaged =
      release.objects.some((item) => own(entries, item.key)?.applied !== undefined) ||
      release.workloads.some((workload) => own(draft.stored.workloads, keyOf(workload)));
    const isNew = isManaged && entry?.applied !== appliedDigest(object.body);
    const changed = entry?.run !== undefined || isNew || differsFromCluster(draft, release);
    return newRun(of, changed ? hook?.upgrade : []);
  };
  return release.hooks.map((item) => {
    const run = present(draft, item, runOfChart(draft, release.key ?? "", item) ?? nextRun(item));
    if (run.state === "due" && !run.install && phasesLeft(item.hook, run)[0] === -1)
      warnOfScaleIn(draft, item, release);
    return [item.key, run];
  });
}

/** By `objectKey`: each hook Job's run for this commit, which is a new one if what it belongs to has changed. */
export function hookRuns(draft: Draft, { listed }: Catalogue): ReadonlyMap<string, JobRun> {
  const isHookJob = (item: Listed) => item.hook !== undefined && runsToEnd(item.object);
  const names = new Set(listed.filter(isHookJob).map(({ object }) => object.release));
  return new Map(
    [...names].flatMap((name) => {
      const belongs = ({ release }: { readonly release?: string }) => name === undefined || release === name;
      const members = listed.filter(({ object }) => belongs(object));
      return runsIn(draft, {
        key: name,
        hooks: members.filter((item) => isHookJob(item) && item.object.release === name),
        objects: members.filter((item) => !isHookJob(item)),
        workloads: draft.desired.workloads.filter(belongs),
      });
    }),
  );
}

const GRANTS_ACCESS = /^(\/ServiceAccount|rbac\.authorization\.k8s\.io\/.*)$/;

/**
 * Whether this is an account or a role that is meant for hook Jobs alone, none of which has yet to succeed. Such a role
 * often may write Secrets, and so must not outlast them.
 */
export function isSpent(draft: Draft, { listed }: Catalogue, runs: ReadonlyMap<string, JobRun>, item: Listed): boolean {
  if (!item.hook?.deletedOnSuccess || !GRANTS_ACCESS.test(groupKind(item.object))) return false;
  const wants = (other: Listed) =>
    other.hook
      ? other.object.release === item.object.release && isUnfinished(runs.get(other.key))
      : other.needs.includes(item);
  return draft.ownersOf(item.key).length === 0 && !listed.some(wants);
}
