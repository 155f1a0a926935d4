import type { Action, Step } from "../api/action.ts";
import type { Outcome } from "../api/cluster.ts";
import type { Desired } from "../api/desired.ts";
import type { Diagnostic } from "../api/diagnostic.ts";
import { own } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import type { Attempt, Observed } from "../api/observed.ts";
import type { Forecast, Plan, Standing, WavedStep } from "../api/plan.ts";
import { endAttempt, plan } from "../plan/index.ts";
import { assume, type Outlook } from "./assumptions.ts";
import { Model } from "./model.ts";
import { repeatRestarts } from "./repeat.ts";
import { isUp, partsOf, stateOf, systemOf } from "./state.ts";
import { podsEndedBy } from "./stateful-set.ts";

/** Instances planned, summed over all rounds. Most work on a Workload costs by the square of its size. */
const BUDGET = 1_500_000;
const ROUND_COST = 20;
/** In instances, as the cost of a round is. */
const OPERATION_COST = 0.25;
const SHORT_WAIT_MS = 60_000;
const LONGEST_STRIDE_MS = 3_600_000;

/** Runs the engine against the model until it rests. */
export function forecast(desired: Desired, observed: Observed, now: number, outlook: Outlook = {}): Forecast {
  const run = new Run(desired, observed, now, outlook);
  let planned = run.plan();
  const before = planned.standing;
  let spent = 0;
  while (spent < BUDGET && run.advance(planned)) {
    planned = run.plan();
    const { workloads, operations } = planned.standing;
    spent += workloads.reduce((sum, { instances }) => sum + instances.length, ROUND_COST);
    spent += operations.length * OPERATION_COST;
  }
  const { steps, actions, mostDown } = run;
  const diagnostics = [...run.diagnostics.values()];
  return { steps, actions, before, after: planned.standing, diagnostics, mostDown, truncated: spent >= BUDGET };
}

class Run {
  readonly steps: WavedStep[] = [];
  readonly actions: Action[] = [];
  readonly diagnostics = new Map<string, Diagnostic>();
  readonly mostDown: Record<string, number> = {};
  private readonly desired: Desired;
  private readonly observed: Observed;
  private readonly model: Model;
  private readonly attempts: Record<string, Attempt>;
  /** By Workload key: the instances that pawl has taken down, and that are not back. */
  private readonly down = new Map<string, readonly string[]>();
  /** By lane: its latest steps. */
  private readonly recent = new Map<string, readonly Step[]>();
  private readonly withCanary: ReadonlySet<string>;
  private readonly withTimeout: ReadonlySet<string>;
  private idle?: { readonly since: number; readonly stride: number };

  constructor(desired: Desired, observed: Observed, now: number, outlook: Outlook) {
    const state = stateOf(observed, now, "forecast");
    this.desired = desired;
    this.observed = observed;
    this.withCanary = new Set(desired.workloads.filter(({ rollout }) => rollout.canary !== undefined).map(keyOf));
    this.withTimeout = new Set(desired.operations.filter((one) => one.timeoutSeconds !== undefined).map(keyOf));
    this.model = new Model(state, assume(desired, observed, state, outlook), desired.policy.source);
    this.attempts = Object.fromEntries(Object.entries(observed.attempts).filter(([, { result }]) => result?.refused));
  }

  plan(): Plan {
    const { desired, model } = this;
    const planned = plan(
      desired,
      { ...model.observe(desired), attempts: this.attempts, witness: this.observed.witness },
      model.state.now,
    );
    for (const one of planned.standing.diagnostics) this.diagnostics.set(`${one.file} ${one.line} ${one.message}`, one);
    return planned;
  }

  /** Performs the plan, or else lets time pass. False once neither would change anything. */
  advance({ lanes, standing, wakeAt }: Plan): boolean {
    const { model } = this;
    const wave = (this.steps.at(-1)?.wave ?? 0) + 1;
    let progressed = false;
    const taken: [string, readonly Step[]][] = [];
    for (const { key, first, actions } of lanes) {
      const before = this.steps.length;
      const written = first === undefined || this.perform([first], wave);
      progressed = (written && this.perform(actions, wave)) || (written && first !== undefined) || progressed;
      if (this.steps.length > before) taken.push([key, this.steps.slice(before).map(({ wave: _, ...step }) => step)]);
    }
    for (const [key, steps] of taken) this.skipAhead(key, steps);
    // As in a run, all that can be done or asked comes before the cluster's next step.
    const asked = lanes.some(({ actions }) => actions.length > 0);
    if (progressed || (!asked && model.tick())) {
      this.idle = undefined;
      return true;
    }
    if (asked) return true;
    if (!standing.moving || wakeAt === undefined) return false;
    this.sleep(wakeAt, standing);
    return true;
  }

  /**
   * Nothing changes but the clock, so there is no need to stop for each retry on the way to a far deadline. But a stride
   * can pass the end of a wait. What it adds to many short ones would be taken from an Operation's timeout, and what
   * it adds to the tries that show a fault to last, from the progress deadline.
   */
  private sleep(wakeAt: number, { operations, inDoubt }: Standing): void {
    const { state } = this.model;
    const { since, stride } = this.idle ?? { since: state.now, stride: 0 };
    state.now = Math.max(wakeAt, state.now + stride);
    const isTimed = operations.some((one) => one.phase === "Running" && this.withTimeout.has(keyOf(one)));
    const isShort = state.now - since < SHORT_WAIT_MS;
    this.idle = { since, stride: (isTimed || inDoubt) && isShort ? 0 : Math.min(2 * stride + 1000, LONGEST_STRIDE_MS) };
  }

  /** Passes over the restarts that would only repeat the lane's last ones. */
  private skipAhead(key: string, taken: readonly Step[]): void {
    const { state } = this.model;
    const parts = own(state.workloads, key);
    if (!parts) return;
    const recent = [...(this.recent.get(key) ?? []), ...taken].slice(-3);
    this.recent.set(key, recent);
    if (this.withCanary.has(key)) return;
    for (const step of repeatRestarts(state, parts, systemOf(state, parts), recent))
      this.steps.push({ ...step, wave: (this.steps.at(-1)?.wave ?? 0) + 1 });
  }

  /** True if anything but a repeated question succeeded. */
  private perform(actions: readonly Action[], wave: number): boolean {
    const { model, attempts } = this;
    const refusal = (action: Action): Outcome | undefined => {
      const known = own(this.observed.attempts, action.key);
      return known?.token === action.token && known.result?.refused
        ? { status: "refused", output: known.result.output }
        : undefined;
    };
    const allowed = actions.filter((action) => !refusal(action));
    const startedAt = model.state.now;
    this.noteDisruptions(allowed);
    const outcomes = (allowed.length > 0 ? model.perform(allowed.map(({ change }) => change)) : []).values();
    let progressed = false;
    for (const action of actions) {
      const outcome = refusal(action) ?? outcomes.next().value ?? { status: "failed", output: "" };
      const previous = own(attempts, action.key);
      const attempt = endAttempt(previous, action, outcome, startedAt, model.state.now);
      if (attempt) attempts[action.key] = attempt;
      else delete attempts[action.key];
      if (outcome.status !== "done") continue;
      progressed ||= previous?.token !== action.token || !attempt;
      if (action.change.type !== "RunHook") this.actions.push(action);
      if (action.step) this.steps.push({ ...action.step, wave });
    }
    return progressed;
  }

  /** Counts the instances that these actions take down, with those taken down earlier that are not back. */
  private noteDisruptions(actions: readonly Action[]): void {
    const victims = actions.flatMap(({ change }) => {
      if (change.type === "SteerSet")
        return podsEndedBy(partsOf(this.model.state, change.workload), change).map((instance) => ({
          workload: change.workload,
          instance,
        }));
      const stops = change.type === "ScaleSet" && change.replicas === 0;
      return stops || change.type === "EvictPod" || change.type === "DeletePod" ? [change] : [];
    });
    if (!victims[0]) return;
    const key = keyOf(victims[0].workload);
    const { pods, record } = own(this.model.state.workloads, key) ?? {};
    const stays = (name: string): boolean =>
      record?.instances.some((one) => one.name === name && one.state === "active") ?? false;
    const runs = (name: string): boolean => isUp(own(pods, name));
    const earlier = (this.down.get(key) ?? []).filter((name) => !runs(name) && stays(name));
    const down = [...earlier, ...new Set(victims.map(({ instance }) => instance).filter(runs))];
    this.down.set(key, down);
    this.mostDown[key] = Math.max(own(this.mostDown, key) ?? 0, down.length);
  }
}
