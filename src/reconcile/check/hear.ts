import type { Action } from "../../api/action.ts";
import type { Checkup, HookAnswer } from "../../api/checkup.ts";
import type { Cluster } from "../../api/cluster.ts";
import { type Desired, isProbeHook, type Workload } from "../../api/desired.ts";
import { own } from "../../api/json.ts";
import { keyOf, podName } from "../../api/names.ts";
import { NO_OBJECTS } from "../../api/objects.ts";
import {
  type Attempt,
  absentWorkload,
  type ClusterView,
  NO_WITNESS,
  type Observed,
  type ObservedWorkload,
} from "../../api/observed.ts";
import type { WorkloadRecord } from "../../api/record.ts";
import { declaredSet } from "../../api/stateful-set.ts";
import { forecast } from "../../model/index.ts";
import { endAttempt, probeActions, whyDrainsAreUngated } from "../../plan/index.ts";
import { checkPrograms } from "./programs.ts";

/** One Workload, apart from whatever else the work tree would change. */
export interface Subject {
  readonly cluster: Cluster;
  readonly workload: Workload;
  readonly desired: Desired;
  readonly observed: Observed;
}

interface Asked {
  readonly instance: string;
  readonly answer: HookAnswer;
  readonly key: string;
  readonly attempt?: Attempt;
}

/** A Workload whose asking hooks have answered. */
export interface Heard {
  readonly subject: Subject;
  readonly findings: Omit<Checkup, "gate">;
}

/** Runs a Workload's asking hooks, and looks for the programs of the others. */
export async function hear(
  cluster: Cluster,
  view: ClusterView,
  { objects, policy: { source } }: Pick<Desired, "objects" | "policy">,
  written: Workload,
  { stopsAtFailure = false } = {},
): Promise<Heard> {
  const { namespace, name } = written;

  const { paused: _paused, canary: _canary, windows: _windows, ...rollout } = written.rollout;
  const workload: Workload = { ...written, dependsOn: [], rollout: { ...rollout, paused: true } };
  const found = own(view.workloads, keyOf(workload)) ?? absentWorkload(workload);
  const seen = declaredSet(workload, objects) ? appliedByPawl(found) : found;
  const alone: Subject = {
    cluster,
    workload,
    desired: {
      workloads: [workload],
      operations: [],
      objects: [],
      policy: { source, drift: "report", allowPrune: false },
    },
    observed: { ...view, workloads: {}, objects: NO_OBJECTS, suspensions: [], attempts: {}, witness: NO_WITNESS },
  };
  const record = seen.record ?? recordAtTakeover(seeing(alone, seen));
  const { subject, asked } = record ? await askAll(alone, seen, record) : { subject: seeing(alone, seen), asked: [] };

  const instances = Object.entries(seen.pods)
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([instance, pod]) => ({
      name: instance,
      pod: podName(instance, workload),
      ready: pod.readySince !== undefined && !pod.terminating,
      problem: pod.problem,
      hooks: asked.filter((one) => one.instance === instance).map(({ answer }) => answer),
    }));
  const ready = instances.filter((one) => one.ready);
  const passes = asked.every(({ answer }) => answer.ok);
  const poolOf = (instance: string) => record?.instances.find((one) => one.name === instance)?.pool;
  const samples = new Map((stopsAtFailure && !passes ? [] : ready).toReversed().map((one) => [poolOf(one.name), one]));
  const programs = await Promise.all(
    [...samples.values()].map(({ name, hooks }) => {
      const passed = hooks.filter(({ ok }) => ok).map(({ hook }) => hook);
      return checkPrograms(cluster, workload, name, passed);
    }),
  );
  const ok = passes && programs.flat().every(({ state }) => state === "found" || state === "unchecked");
  const ungatedDrains = whyDrainsAreUngated(found, objects);
  return { subject, findings: { namespace, name, ok, instances, programs: programs.flat(), ungatedDrains } };
}

/** Once the repository declares the StatefulSet, it no longer matters that Helm has declared its partition. */
function appliedByPawl(seen: ObservedWorkload): ObservedWorkload {
  const set = seen.statefulSet;
  if (typeof set !== "object") return seen;
  return { ...seen, statefulSet: { ...set, partitionDeclaredBy: undefined, release: undefined } };
}

function seeing(subject: Subject, seen: ObservedWorkload, attempts: Observed["attempts"] = {}): Subject {
  return { ...subject, observed: { ...subject.observed, workloads: { [keyOf(seen)]: seen }, attempts } };
}

/** The record that the first run would write, for a Workload that is not committed yet. */
function recordAtTakeover({ cluster, desired, observed }: Subject): WorkloadRecord | undefined {
  const { actions } = forecast(desired, observed, cluster.now(), { nothingRecovers: true });
  return actions.flatMap(({ change }) => (change.type === "WriteRecord" ? change.record : []))[0];
}

/** `memberId` goes first, since the other hooks may use its answer. */
async function askAll(alone: Subject, seen: ObservedWorkload, stored: WorkloadRecord) {
  const { workload } = alone;
  const withIds = (ids: readonly Asked[]): ObservedWorkload => {
    const instances = stored.instances.map((one) => ({
      ...one,
      memberId: ids.find(({ instance, answer }) => instance === one.name && answer.ok)?.answer.value,
    }));
    return {
      ...seen,
      recordVersion: seen.recordVersion ?? "0",
      record: { ...stored, probes: workload.hooks, instances },
    };
  };
  const ask = (state: ObservedWorkload, ofIds: boolean) => {
    const actions = probeActions(seeing(alone, state).observed, [workload]).filter(
      ({ change }) => change.type === "RunHook" && (change.call.hook === "memberId") === ofIds,
    );
    return inTurns(actions, (action) => askOne(alone, action));
  };
  const ids = await ask(withIds([]), true);
  const asked = [...ids, ...(await ask(withIds(ids), false))];
  const attempts = Object.fromEntries(asked.flatMap(({ key, attempt }) => (attempt ? [[key, attempt]] : [])));
  return { subject: seeing(alone, withIds(ids), attempts), asked };
}

/** Each Pod runs one hook at a time, so that a duration is that hook's own. */
async function inTurns(actions: readonly Action[], ask: (action: Action) => Promise<Asked[]>): Promise<Asked[]> {
  const turns = new Map<string, Promise<unknown>>();
  const answers = actions.map((action) => {
    const host = action.change.type === "RunHook" ? action.change.call.host : "";
    const answer = (turns.get(host) ?? Promise.resolve()).then(() => ask(action));
    turns.set(host, answer);
    return answer;
  });
  return (await Promise.all(answers)).flat();
}

async function askOne({ cluster, workload }: Subject, action: Action): Promise<Asked[]> {
  const { key, change } = action;
  if (change.type !== "RunHook" || !isProbeHook(change.call.hook)) return [];
  const { hook, subject, output: pattern } = change.call;
  const startedAt = cluster.now();
  const outcome = await cluster.perform({ ...change, call: { ...change.call, verbose: true } });
  const attempt = endAttempt(undefined, action, outcome, startedAt, cluster.now());
  const { ok = false, value, output = "", finishedAt = startedAt } = attempt?.result ?? {};
  let fault: string | undefined;
  if (!ok && outcome.status === "done") fault = `its output does not match ${pattern}`;
  if (ok && hook === "role" && !workload.roles.includes(value ?? ""))
    fault = `that is none of the roles ${workload.roles.join(", ")}`;
  const answer = {
    hook,
    ok: ok && fault === undefined,
    value: hook === "role" || hook === "memberId" ? value : undefined,
    output: [output.trim(), fault && `(${fault})`].filter(Boolean).join(" "),
    milliseconds: finishedAt - startedAt,
  };
  return [{ instance: subject, answer, key, attempt }];
}
