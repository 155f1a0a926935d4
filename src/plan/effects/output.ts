import type { Action } from "../../api/action.ts";
import type { Diagnostic, Place } from "../../api/diagnostic.ts";
import { own } from "../../api/json.ts";
import type { AttemptResult } from "../../api/observed.ts";
import type { Drift, Wait } from "../../api/plan.ts";
import { resultFor, retryAt } from "../facts/attempt.ts";
import type { DiagnosticCode, WaitCode } from "../facts/codes.ts";
import type { World } from "../facts/facts.ts";
import type { Question, Remarks, SharedQuestion, Waiting, WaitKind } from "../facts/waits.ts";

const SHOWN_AS = { asking: "timer", transit: "progress", objects: "progress", wave: "progress" } as const;

/** Collects what one lane's planning gives, and keeps back what is running already or has only just failed. */
export class Output {
  readonly actions: Action[] = [];
  readonly waits: Wait[] = [];
  readonly kinds = new Set<WaitKind>();
  readonly diagnostics: Diagnostic[] = [];
  readonly drift: Drift[] = [];
  wakeAt: number | undefined;
  /** Something is being tried for the first time. Retries and repeated probes are no progress. */
  working = false;
  /** A step has said that it has got further. */
  progressed = false;
  /** The guard holds a scale-in. */
  awaitsConsent = false;
  private readonly said = new Set<string>();

  constructor(private readonly world: World) {}

  /** Asks for the action as soon as its backoff allows, and returns the last result of the same attempt. */
  offer(action: Action): AttemptResult | undefined {
    const attempt = own(this.world.observed.attempts, action.key);
    const last = resultFor(attempt, action.token);
    if (!last) this.working = true;
    const due = !attempt?.running && (!last || last.ok || this.reached(retryAt(action, last)));
    if (due && this.once(action.key)) this.actions.push(action);
    return last;
  }

  ask(question: Question | undefined): void {
    if (question && "dueAt" in question) this.reached(question.dueAt);
    else if (question && "riders" in question) this.share(question);
    else if (question) this.offer(question);
  }

  private share({ action, riders, isHeld }: SharedQuestion): void {
    if (isHeld) {
      this.working ||= !resultFor(own(this.world.observed.attempts, action.key), action.token);
      return;
    }
    this.offer(action);
    if (this.said.has(action.key)) for (const rider of riders) this.offer(rider);
  }

  /** Puts out what a question to the facts had to say, and passes its answer on. */
  note<T extends Remarks>(remarks: T): T {
    for (const question of remarks.questions ?? []) this.ask(question);
    for (const waiting of remarks.waits ?? []) this.say(waiting);
    return remarks;
  }

  /** Whether the time has come. If not, the engine asks to be woken then. */
  reached(time: number): boolean {
    if (time <= this.world.now) return true;
    this.wakeAt = Math.min(this.wakeAt ?? time, time);
    return false;
  }

  wait(kind: WaitKind, code: WaitCode, message: string, instance?: string): void {
    if (!this.once(`wait ${message}`)) return;
    const internal = kind === "asking" || kind === "transit" || kind === "objects" || kind === "wave";
    this.kinds.add(kind);
    this.waits.push({ kind: internal ? SHOWN_AS[kind] : kind, code, message, instance });
  }

  say({ kind, code, message, instance }: Waiting): void {
    this.wait(kind, code, message, instance);
  }

  diagnose(severity: Diagnostic["severity"], code: DiagnosticCode, message: string, place?: Place): void {
    if (this.once(`diagnostic ${message}`)) this.diagnostics.push({ severity, code, message, ...place });
  }

  private once(text: string): boolean {
    return !this.said.has(text) && Boolean(this.said.add(text));
  }
}
