import type { Step } from "../../api/action.ts";
import type { AdoptedRelease, AdoptedSet, Adoption } from "../../api/adoption.ts";
import { hiddenFields } from "../../api/bodies/stand-ins.ts";
import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import type { Json } from "../../api/json.ts";
import { keyOf, type Named } from "../../api/names.ts";
import { type DeclaredObject, describeObject } from "../../api/objects.ts";
import type { FieldChange } from "../../api/path.ts";
import { formatPath } from "../../api/path.ts";
import { pointerKeys } from "../../api/pointer.ts";
import { declaredSet, gatedKey, statefulSetKey } from "../../api/stateful-set.ts";
import { withSession } from "../../kubernetes/index.ts";
import { type Draft, describeError, failure, INVALID_ALREADY } from "../../manifest/edit/draft.ts";
import { addWorkload, gatingManifest } from "../../manifest/edit/new-workload.ts";
import { pathFolder } from "../../manifest/edit/written.ts";
import { profilesFor } from "../../manifest/load/profiles.ts";
import { childPath } from "../../manifest/read/tree.ts";
import { toYaml } from "../../manifest/read/yaml.ts";
import { connectOptionsOf, withCluster } from "../../reconcile/cluster/connect.ts";
import { previewPlan } from "../../reconcile/preview/preview.ts";
import { readValidWorkTree } from "../../reconcile/preview/work-tree.ts";
import type { Settings } from "../../reconcile/settings.ts";
import { commandLine } from "../../status/commands.ts";
import { addChart } from "./chart.ts";
import { acceptedSet, coverOf } from "./inspect.ts";
import { chooseProfile } from "./profiles.ts";
import { type Installed, readInstalled } from "./release.ts";

export interface Job {
  readonly settings: Settings;
  readonly root: string;
  readonly draft: Draft;
  /** Whether to try profiles on the Pods. */
  readonly profile: boolean;
  /** Tells what takes time. */
  say(text: string): void;
}

const HELMS_MARK = /^metadata\.\w+\[(meta\.helm\.sh\/.*|app\.kubernetes\.io\/managed-by)\]$/;
const INVALID = "Nothing was written, because the manifests would be invalid:";

/** `pawl adopt`. Like `adoptRelease`, it changes only the draft. */
export function adoptSet(job: Job, set: Named): Promise<Adoption> {
  return withCluster(job.settings, "read", async (cluster) => {
    const { workloads } = await gate(job, cluster, [set], undefined, INVALID_ALREADY);
    return { files: job.draft.changed, workloads, changes: [] };
  });
}

/** `pawl adopt --release`. With no `repository`, Helm stays the release's owner. */
export async function adoptRelease(job: Job, name: Named, repository: string | undefined): Promise<Adoption> {
  const { settings, draft } = job;
  const installed = await withSession(connectOptionsOf(settings, "read"), (session) => readInstalled(session, name));
  if (installed.statefulSets.length === 0 && repository === undefined)
    throw new Failure(`Nothing was written: release ${keyOf(name)} has no StatefulSet to gate.`);
  const folder = childPath(await pathFolder(draft), name.name);
  job.say("Reading the chart");
  const values = repository === undefined ? undefined : await addChart(job, folder, installed, repository);
  const release: AdoptedRelease = {
    ...name,
    chart: installed.chart,
    version: installed.version,
    owner: values ? "pawl" : "helm",
    ...(values ?? { encrypted: [], leftToSecret: [] }),
    forget:
      values &&
      commandLine(["kubectl", "-n", name.namespace, "delete", "secret", "-l", `owner=helm,name=${name.name}`]),
  };
  const heading = release.leftToSecret.length > 0 ? needsSops(release, "the manifests would be invalid") : INVALID;
  const { workloads, objects } = await withCluster(settings, "read", (cluster) =>
    gate(job, cluster, installed.statefulSets, folder, heading),
  );
  const denied = workloads
    .flatMap(({ tried }) => tried)
    .find(({ reason }) => /is forbidden: .*"pods\/(exec|proxy)"/.test(reason));
  if (denied && workloads.some(({ profile }) => !profile))
    throw new Failure(`Nothing was written, because no profile could be tried: ${denied.reason}. Or add --no-profile.`);
  job.say("Planning the first run");
  const changes = values ? await changesTo(job, installed, release, objects) : [];
  return { files: draft.changed, release, workloads, changes };
}

/** Adds a Workload for each StatefulSet, with the profile that fits it. */
async function gate(
  { settings, draft, profile: triesProfiles, say }: Job,
  cluster: Cluster,
  sets: readonly Named[],
  folder: string | undefined,
  heading: string,
): Promise<{ readonly workloads: readonly AdoptedSet[]; readonly objects: readonly DeclaredObject[] }> {
  const load = (above: string) => readValidWorkTree(settings, Promise.resolve(cluster), above, draft);
  const before = await load(heading);
  const files = new Map<Named, string>();
  const isGated = (set: Named) =>
    before.manifests.workloads.some((one) => gatedKey(one) === statefulSetKey(set, set.name));
  // A release that was gated beside Helm keeps its Workloads when it moves to pawl.
  for (const set of draft.changed.length > 0 ? sets.filter((one) => !isGated(one)) : sets)
    files.set(set, await addWorkload(draft, before.manifests, set, folder));
  const { manifests, profiles } = await load(INVALID);
  const adopted: AdoptedSet[] = [];
  for (const [name, file] of files) {
    const workload = manifests.workloads.find((one) => gatedKey(one) === statefulSetKey(name, name.name));
    if (!workload) {
      throw new Failure(
        `Nothing was written, because ${file} would not be read as it is. Check --path, .pawlignore and any kustomization's namespace.`,
      );
    }
    const [object, source] = [declaredSet(workload, manifests.objects), settings.name];
    const policy = { source, drift: "report", allowPrune: false } as const;
    const desired = { workloads: [workload], operations: [], objects: object ? [object] : [], policy };
    const view = await cluster.observe(desired);
    const set = acceptedSet(desired, view, cluster.now(), workload);
    say(`Trying profiles on ${keyOf(name)}`);
    const candidates = triesProfiles && !settings.simulate ? await profilesFor(name.namespace, profiles ?? []) : [];
    const { profile, tried } = await chooseProfile({ cluster, view, desired, workload, set }, candidates);
    if (profile)
      draft.create(
        file,
        toYaml(gatingManifest(name, (profile.container ?? profile.with) ? { ...profile } : profile.name)),
      );
    const cover = coverOf(manifests.objects, view, workload, set, profile !== undefined);
    adopted.push({ ...name, profile, tried, ...cover });
  }
  if (adopted.some(({ profile }) => profile)) await load(INVALID);
  return { workloads: adopted, objects: manifests.objects };
}

/** What the first run would change in the release. A password that was left out must be no cause of that. */
async function changesTo(
  { settings, draft }: Job,
  installed: Installed,
  release: AdoptedRelease,
  objects: readonly DeclaredObject[],
): Promise<readonly Step[]> {
  const { steps, diagnostics } = await previewPlan(settings, { tree: draft });
  const errors = diagnostics.filter(({ severity }) => severity === "error").map(describeError);
  const lacksValues = release.leftToSecret.length > 0;
  if (errors.length > 0)
    throw failure(
      lacksValues
        ? needsSops(release, "the first run would fail")
        : "Nothing was written, because the first run would fail:",
      errors,
    );
  const namespaces = new Set(["", installed.namespace, ...installed.statefulSets.map(({ namespace }) => namespace)]);
  // A plan cannot compare what is encrypted or looked up in a Secret. Those values are what the release has now.
  const isUnknown = (step: Pick<Step, "kind" | "namespace" | "name">, { path, hidden, after }: FieldChange) =>
    !lacksValues && (hidden ? secretKeysOf(objects, step).includes(path) : isEncrypted(after));
  const changes = steps
    .filter((step) => !step.underWay && namespaces.has(step.namespace))
    .map(({ instance, wave: _wave, diff, ...step }) => ({
      ...step,
      instance: instance ?? undefined,
      diff: diff?.filter((change) => !HELMS_MARK.test(change.path) && !isUnknown(step, change)),
    }))
    .filter(({ action, diff, workload, kind }) =>
      diff ? diff.length > 0 : action !== "Adopt" && !(workload && kind === "PodDisruptionBudget"),
    );
  if (!lacksValues || changes.length === 0) return changes;
  const lines = changes.map((step) => `${step.action} ${step.instance ?? describeObject(step)}`);
  throw failure(needsSops(release, "the first run would change the release"), lines);
}

function isEncrypted(shown: Json | undefined): boolean {
  return /^\(encrypted \w+\)$/.test(String(shown));
}

/** The fields of a declared Secret that have such a value, as a diff names them. */
function secretKeysOf(
  objects: readonly DeclaredObject[],
  name: Pick<Step, "kind" | "namespace" | "name">,
): readonly string[] {
  const body = objects.find((one) => describeObject(one) === describeObject(name))?.body;
  return Object.entries(hiddenFields(body)).flatMap(([pointer, shown]) =>
    isEncrypted(shown) ? formatPath(pointerKeys(pointer).map((key) => ({ key }))) : [],
  );
}

function needsSops({ leftToSecret }: AdoptedRelease, consequence: string): string {
  return `Nothing was written. ${leftToSecret.join(", ")} must not stand in a plain file, and no .sops.yaml has a rule for secrets.yaml. Add one, or leave out --repository. Without those values, ${consequence}:`;
}
