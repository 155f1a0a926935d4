import type { Change } from "../api/action.ts";
import type { Capabilities } from "../api/capabilities.ts";
import type { Cluster, ClusterEvent, ClusterIdentity, Lease, Outcome, Progress } from "../api/cluster.ts";
import type { Desired } from "../api/desired.ts";
import { Failure } from "../api/failure.ts";
import type { Inventory } from "../api/inventory.ts";
import { keyOf, type Named } from "../api/names.ts";
import { isObjectChange } from "../api/objects.ts";
import type { ClusterView, Suspension } from "../api/observed.ts";
import type { Answer, HelmRecord, Question } from "../api/releases.ts";
import type { Standstill } from "../api/standstill.ts";
import { readCapabilities } from "./capabilities.ts";
import { announce } from "./events.ts";
import { helmRecord } from "./helm-records.ts";
import { hookOutcome } from "./hooks/outcome.ts";
import { runHook } from "./hooks/run.ts";
import { lookUp } from "./lookup.ts";
import { inventoryWorkloads, observeObjects, performObjectChange } from "./objects/index.ts";
import { readInventories } from "./objects/inventory.ts";
import { memoryOf } from "./objects/memory.ts";
import { Secrecy } from "./secrecy.ts";
import type { Session } from "./session.ts";
import { StateDocuments } from "./state/documents.ts";
import { Election, type Tenure } from "./state/lease.ts";
import { Writer } from "./wire/writer.ts";
import { WorkloadObserver } from "./workload/observe.ts";
import { performWorkloadChange } from "./workload/perform.ts";
import { withReach } from "./workload/reach.ts";
import { writeStandstill } from "./workload/standstill.ts";
import { observeSurroundings } from "./workload/surroundings.ts";

export class KubernetesCluster implements Cluster {
  readonly #session: Session;
  readonly #documents: StateDocuments;
  readonly #election: Election;
  readonly #workloads: WorkloadObserver;
  readonly #secrecy: Secrecy;
  /** The latest tenure, kept after its end so that writes stay refused. A plan never has one. */
  #tenure: Tenure | undefined;
  #declared: Desired["workloads"] = [];

  constructor(session: Session) {
    this.#session = session;
    this.#documents = new StateDocuments(session);
    this.#election = new Election(session);
    this.#workloads = new WorkloadObserver(session);
    this.#secrecy = new Secrecy(session.client);
  }

  now(): number {
    return Date.now();
  }

  async identify(): Promise<ClusterIdentity> {
    const { server, context } = this.#session.client.credentials;
    return { id: await this.#documents.clusterId(), description: `${context} at ${server.origin}` };
  }

  capabilities(): Promise<Capabilities> {
    return readCapabilities(this.#session.client);
  }

  async lookUp(question: Question, namespaces: readonly string[]): Promise<Answer> {
    const answer = await lookUp(this.#session, question, namespaces);
    if ("items" in answer) this.#secrecy.lookedUp(answer.items);
    return answer;
  }

  helmRecord(release: Named): Promise<HelmRecord | { readonly unreadable: string } | undefined> {
    return helmRecord(this.#session, release);
  }

  async observe(desired: Desired): Promise<ClusterView> {
    this.#session.cache.begin();
    this.#declared = desired.workloads;
    const [objects, suspensions] = await Promise.all([
      observeObjects(this.#session, desired),
      this.#documents.observeSuspensions(),
      this.#workloads.prefetch(desired),
    ]);
    const seen = await this.#workloads.observe(desired, inventoryWorkloads(objects));
    const surroundings = await observeSurroundings(this.#session, desired, Object.values(seen));
    const workloads = await withReach(this.#session, seen, surroundings.nodes);
    const live = memoryOf(this.#session).last?.live ?? [];
    return this.#secrecy.observed(desired, live, { workloads, objects, suspensions, ...surroundings });
  }

  async perform(change: Change): Promise<Outcome> {
    return this.#attempt(change, await this.#fencedWriter());
  }

  async dryRun(change: Change): Promise<Outcome> {
    if (change.type === "RunHook") return { status: "done" };
    return this.#attempt(change, new Writer(this.#session.client, this.#session.cache, { dryRun: true }));
  }

  waitForChange(until: number, signal?: AbortSignal): Promise<void> {
    return this.#session.cache.waitForChange(until, signal);
  }

  async acquire(holder: string): Promise<Lease | { readonly heldBy: string }> {
    if (this.#tenure && !this.#tenure.ended.aborted) return this.#tenure;
    const tenure = await this.#election.acquire(holder);
    if ("heldBy" in tenure) return tenure;
    this.#tenure = tenure;
    // The watches may not have shown the last writes of whoever held it before.
    this.#session.cache.distrust();
    try {
      await this.#documents.establishClusterId();
    } catch (error) {
      await tenure.release();
      throw error;
    }
    return tenure;
  }

  readProgress(): Promise<Progress | undefined> {
    return this.#documents.readProgress();
  }

  async readInventory(): Promise<Inventory | undefined> {
    return (await readInventories(this.#session)).inventory;
  }

  async writeProgress(progress: Progress): Promise<void> {
    await this.#documents.writeProgress(progress, await this.#fencedWriter());
  }

  readNotifications(): Promise<string | undefined> {
    return this.#documents.readNotifications();
  }

  async writeNotifications(text: string): Promise<void> {
    await this.#documents.writeNotifications(text, await this.#fencedWriter());
  }

  suspend(suspension: Suspension): Promise<void> {
    return this.#documents.suspend(suspension);
  }

  resume(workload: string | undefined): Promise<readonly Suspension[]> {
    return this.#documents.resume(workload);
  }

  async writeStandstill(workload: Named, standstill: Standstill | undefined): Promise<Outcome> {
    return writeStandstill(await this.#fencedWriter(), { source: this.#session.source, workload }, standstill);
  }

  announce(event: ClusterEvent): Promise<void> {
    return announce(this.#session, event);
  }

  async close(): Promise<void> {
    await this.#tenure?.release();
    this.#session.client.close();
    this.#session.cache.close();
  }

  /** A write that was begun under one tenure is never sent under the next. */
  async #fencedWriter(): Promise<Writer> {
    const tenure = this.#tenure;
    await tenure?.confirm();
    return new Writer(this.#session.client, this.#session.cache, { guard: () => tenure?.assertHeld() });
  }

  async #attempt(change: Change, writer: Writer): Promise<Outcome> {
    try {
      if (!writer.dryRun) this.#tenure?.assertHeld();
      return await this.#dispatch(change, writer);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { status: "failed", output: error.message, unheard: change.type === "RunHook" || undefined };
    }
  }

  async #dispatch(change: Change, writer: Writer): Promise<Outcome> {
    const { client, source } = this.#session;
    if (change.type === "RunHook") {
      const { workload, call } = change;
      const result = await runHook(client, { source, workload }, call, this.#tenure?.ended);
      const roles = this.#declared.find((one) => keyOf(one) === keyOf(workload))?.roles ?? [];
      return hookOutcome(call, result, roles, () => this.#secrecy.forWorkload(workload));
    }
    const outcome = isObjectChange(change)
      ? await performObjectChange(this.#session, writer, change)
      : await performWorkloadChange(writer, source, change);
    return this.#secrecy.answered(change, outcome);
  }
}
