import type { Change } from "./action.ts";
import type { Capabilities } from "./capabilities.ts";
import type { Consent, Desired } from "./desired.ts";
import type { Inventory } from "./inventory.ts";
import type { Named } from "./names.ts";
import type { ClusterView, Suspension } from "./observed.ts";
import type { Answer, HelmRecord, Question } from "./releases.ts";
import type { Standstill } from "./standstill.ts";

/** How a change ended. No output holds a Secret value. */
export type Outcome =
  /** For a hook: it exited with 0 or answered 2xx, and `output` is what it printed, bounded. */
  | { readonly status: "done"; readonly output?: string }
  /** The hook's output matched, and this is its value. A masked `output` may no longer match. */
  | { readonly status: "done"; readonly output?: string; readonly value: string }
  /** A compare-and-swap or precondition was lost. The next observation shows why. */
  | { readonly status: "conflict"; readonly output: string }
  /** The server rejected it: validation, admission or permission. */
  | { readonly status: "refused"; readonly output: string }
  /** It may or may not have happened, and may work later. A hook is `unheard` if pawl could not ask the Pod. */
  | { readonly status: "failed"; readonly output: string; readonly unheard?: true };

export const DONE: Outcome = { status: "done" };

export interface ClusterIdentity {
  /** Stays the same for the cluster's life, and differs for a rebuilt one. */
  readonly id: string;
  /** For people. It names no credential. */
  readonly description: string;
}

export interface Lease {
  /** Aborts when the Lease is lost. From then on `perform` fails. */
  readonly lost: AbortSignal;
  release(): Promise<void>;
}

/** What the cluster keeps about the commits of one `--name`, with the consent in their messages that is not used yet. */
export interface Progress extends Consent {
  /** The last valid commit that was accepted. It is upheld while later ones are invalid. */
  readonly commit: string;
  /** When it was committed, which tells a shallow clone that lacks it whether that clone is out of date. */
  readonly time?: number;
}

/** The port that Kubernetes and the model implement. Methods throw only when the cluster cannot be used at all. */
export interface Cluster {
  /** The cluster's time, in milliseconds since the epoch. The model's runs ahead. */
  now(): number;
  /** The `id` is empty if it is not known yet, which cannot be so while the Lease is held. */
  identify(): Promise<ClusterIdentity>;
  /** What charts are rendered for. The model has none. */
  capabilities?(): Promise<Capabilities>;
  /** What a chart's `lookup` finds in these namespaces or outside any. The answer may hold Secret values. */
  lookUp?(question: Question, namespaces: readonly string[]): Promise<Answer>;
  /** Undefined if Helm has no such release. */
  helmRecord?(release: Named): Promise<HelmRecord | { readonly unreadable: string } | undefined>;
  /** Reads what `desired` and the inventory concern. It reflects every `perform` that has returned. */
  observe(desired: Desired): Promise<ClusterView>;
  perform(change: Change): Promise<Outcome>;
  /** Asks whether the server would accept the change, and writes nothing. */
  dryRun(change: Change): Promise<Outcome>;
  /** Returns once something has changed since the last `observe`, the time `until` has come, or `signal` aborts. */
  waitForChange(until: number, signal?: AbortSignal): Promise<void>;
  /** Takes the Lease, or names who holds it. */
  acquire(holder: string): Promise<Lease | { readonly heldBy: string }>;
  readProgress(): Promise<Progress | undefined>;
  readInventory(): Promise<Inventory | undefined>;
  writeProgress(progress: Progress): Promise<void>;
  /** What the notifier has sent and has yet to, as text that only it reads. */
  readNotifications(): Promise<string | undefined>;
  writeNotifications(text: string): Promise<void>;
  /** These two need no Lease. `resume` with no Workload lifts every suspension, and tells which there were. */
  suspend(suspension: Suspension): Promise<void>;
  resume(workload: string | undefined): Promise<readonly Suspension[]>;
  /** Leaves word for `pawl wait`, or takes it away. Nobody waits for the model. */
  writeStandstill?(workload: Named, standstill: Standstill | undefined): Promise<Outcome>;
  /** Leaves a Kubernetes Event. It never throws. */
  announce(event: ClusterEvent): Promise<void>;
  close(): Promise<void>;
}

export interface ClusterEvent {
  readonly namespace: string;
  readonly workload: string;
  readonly instance?: string;
  readonly warning: boolean;
  readonly reason: string;
  readonly message: string;
}
