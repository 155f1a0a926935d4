import pMap from "p-map";
import type { Action } from "../../api/action.ts";
import type { Cluster, Outcome } from "../../api/cluster.ts";
import { type Desired, type Hook, PROBE_HOOKS, type Workload } from "../../api/desired.ts";
import { type Diagnostic, placeOf } from "../../api/diagnostic.ts";
import { keyOf } from "../../api/names.ts";
import type { Attempt, ClusterView, Observed } from "../../api/observed.ts";
import type { Forecast } from "../../api/plan.ts";
import { forecast } from "../../model/index.ts";
import { beginAttempt, endAttempt, probeActions } from "../../plan/index.ts";

const QUESTIONS_AT_ONCE = 24;
const ADMITTING = ["Namespace", "LimitRange", "ResourceQuota", "ServiceAccount", "PriorityClass", "RuntimeClass"];

interface Answer {
  readonly action: Action;
  readonly outcome: Outcome;
}

/**
 * Runs the asking hooks as the cluster has them on record, and so never those of the files being planned. A record has
 * no header values: those come from `accepted`, the Workloads of the last accepted commit.
 */
export async function askProbes(
  cluster: Cluster,
  view: ClusterView,
  accepted: () => Promise<readonly Workload[]>,
): Promise<Record<string, Attempt>> {
  const hidden = Object.values(view.workloads).some(({ record }) =>
    Object.values(record?.probes ?? {}).some(hasHeaders),
  );
  const whole = hidden ? withHeaders(view, await accepted()) : view;
  const startedAt = cluster.now();
  const answers = await askAll(probeActions(whole), (action) => cluster.perform(action.change));
  return attemptsOf(answers, startedAt, cluster.now());
}

function hasHeaders(hook: Hook | undefined): boolean {
  return hook?.handler.type === "http" && hook.handler.headers !== undefined;
}

/** A hook whose headers cannot be had is not asked. */
function withHeaders(view: ClusterView, accepted: readonly Workload[]): ClusterView {
  const declared = new Map(accepted.map((workload) => [keyOf(workload), workload.hooks]));
  const workloads = Object.entries(view.workloads).map(([key, workload]) => {
    const { record } = workload;
    const probes = PROBE_HOOKS.map((name) => [
      name,
      hasHeaders(record?.probes[name]) ? declared.get(key)?.[name] : record?.probes[name],
    ]);
    return [key, { ...workload, record: record && { ...record, probes: Object.fromEntries(probes) } }];
  });
  return { ...view, workloads: Object.fromEntries(workloads) };
}

/** The forecast, once the server has said in a dry run which of its writes it would refuse. */
export async function rehearse(
  cluster: Cluster,
  desired: Desired,
  observed: Observed,
  now: number,
): Promise<{ readonly forecast: Forecast; readonly diagnostics: readonly Diagnostic[] }> {
  const hopeful = forecast(desired, observed, now);
  const answers = await askAll(questionsOf(hopeful.actions), (action) => cluster.dryRun(action.change));
  const refusals = answers.filter(({ outcome }) => outcome.status === "refused");
  const diagnostics = [...refusals.flatMap((refusal) => explain(refusal, desired)), ...unanswered(answers)];
  if (refusals.length === 0) return { forecast: hopeful, diagnostics };
  const attempts = { ...observed.attempts, ...attemptsOf(refusals, now, now) };
  return { forecast: forecast(desired, { ...observed, attempts }, now), diagnostics };
}

/** Each object, and of the instances that share a template the first. */
function questionsOf(actions: readonly Action[]): Action[] {
  const questions = new Map<string, Action>();
  // A Pod cannot be judged before the objects that decide on its admission are applied. The run asks once they are.
  const unsettled = new Set(
    actions.flatMap(({ change }) => {
      if (change.type !== "ApplyObject" || !ADMITTING.includes(change.object.kind)) return [];
      return change.object.kind === "Namespace" ? change.object.name : change.object.namespace;
    }),
  );
  for (const action of actions) {
    const { change } = action;
    let key: string | undefined;
    if (change.type === "ApplyObject") key = action.key;
    if (change.type === "ApplySet") key = `${keyOf(change.workload)} ${change.stamp.revision}`;
    if (change.type === "CheckPod" && !unsettled.has(change.workload.namespace) && !unsettled.has("")) key = action.key;
    if (key !== undefined && !questions.has(key)) questions.set(key, action);
  }
  return [...questions.values()];
}

/** The engine explains a refused object by itself. */
function explain({ action: { change }, outcome }: Answer, desired: Desired): Diagnostic[] {
  if (change.type !== "ApplySet" && change.type !== "CheckPod") return [];
  const workload = desired.workloads.find((each) => keyOf(each) === keyOf(change.workload));
  const pool = workload?.pools.find(({ name }) => name === change.stamp.pool);
  const place = workload && placeOf(workload.origin, `${pool?.pointer ?? "/spec"}/template`);
  const message = `The cluster would refuse instance ${change.instance} of ${keyOf(change.workload)}: ${outcome.output}`;
  return [{ severity: "error", code: "Refused", message, ...place }];
}

function unanswered(answers: readonly Answer[]): Diagnostic[] {
  const failed = answers.filter(({ outcome }) => outcome.status === "failed");
  if (!failed[0]) return [];
  const message = `${failed.length} of ${answers.length} dry runs got no answer, so the cluster may yet refuse those changes: ${failed[0].outcome.output}`;
  return [{ severity: "warning", code: "DryRunFailed", message }];
}

function askAll(actions: readonly Action[], ask: (action: Action) => Promise<Outcome>): Promise<Answer[]> {
  return pMap(actions, async (action) => ({ action, outcome: await ask(action) }), { concurrency: QUESTIONS_AT_ONCE });
}

function attemptsOf(answers: readonly Answer[], startedAt: number, now: number): Record<string, Attempt> {
  const attempts: Record<string, Attempt> = {};
  for (const { action, outcome } of answers) {
    const attempt = endAttempt(beginAttempt(undefined, action), action, outcome, startedAt, now);
    if (attempt) attempts[action.key] = attempt;
  }
  return attempts;
}
