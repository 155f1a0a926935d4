import type { ChangeOf, Eviction, WorkloadChange } from "../../api/action.ts";
import { compareQuantities } from "../../api/bodies/quantity.ts";
import type { Outcome } from "../../api/cluster.ts";
import { DONE } from "../../api/cluster.ts";
import { at, type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { podName } from "../../api/names.ts";
import type { Reply } from "../wire/client.ts";
import {
  type Address,
  BUDGETS,
  CLAIMS,
  CONFIG_MAPS,
  isTerminating,
  PODS,
  type Resource,
  SERVICES,
  STATEFUL_SETS,
  uidOf,
  versionOf,
} from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { checkPod } from "./admission.ts";
import { CONFIG_RESOURCES, renderCopy } from "./copies.ts";
import { editedTemplates, exclusivePath, partDrift, templateHashOf } from "./drift.ts";
import { forgetFinishedEvictions } from "./evictions.ts";
import { takenOver } from "./managers.ts";
import { markBudget, onlyMarksForbid } from "./marks.ts";
import { type EditedTemplate, withNote, workloadOf } from "./note.ts";
import { isLabelled, isLabelledFor, notOurs, type Owner, ownerLabels } from "./ownership.ts";
import { hasBeenBound } from "./parts.ts";
import { isReady } from "./pod.ts";
import { recordName, renderRecord } from "./record.ts";
import { renderBudget, renderClaim, renderService, renderSet } from "./render.ts";
import { Steering } from "./steer.ts";

export type WrittenChange = Exclude<WorkloadChange, { readonly type: "RunHook" }>;

/** These read an object and then hold their write to that version, which a controller's status update can spoil. */
const REREADING: ReadonlySet<WrittenChange["type"]> = new Set([
  "ApplySet",
  "SteerSet",
  "ApplyBudget",
  "AdoptClaim",
  "MarkBudget",
  "GrowClaim",
  "DeleteClaim",
  "DeletePod",
  "ResizePod",
] as const);
const REREADS = 4;

export async function performWorkloadChange(writer: Writer, source: string, change: WrittenChange): Promise<Outcome> {
  const workloadWriter = new WorkloadWriter(writer, { source, workload: change.workload });
  for (let rereads = 0; ; rereads++) {
    const outcome = await workloadWriter.perform(change);
    const outrun = outcome.status === "conflict" && /has been modified|might have been modified/.test(outcome.output);
    if (!outrun || !REREADING.has(change.type) || rereads === REREADS) return outcome;
  }
}

class WorkloadWriter {
  readonly #writer: Writer;
  readonly #owner: Owner;

  constructor(writer: Writer, owner: Owner) {
    this.#writer = writer;
    this.#owner = owner;
  }

  async perform(change: WrittenChange): Promise<Outcome> {
    const owner = this.#owner;
    const { name } = owner.workload;
    switch (change.type) {
      case "WriteRecord":
        return this.#writeRecord(change);
      case "DeleteRecord":
        return outcomeOf(
          await this.#writer.remove(this.#at(CONFIG_MAPS, recordName(name)), {
            resourceVersion: change.expectedVersion,
          }),
        );
      case "CreateCopy": {
        const { kind, name: original } = change.config;
        return this.#create(
          CONFIG_RESOURCES[kind],
          change.name,
          renderCopy(owner, kind, change.name, original, change.content),
        );
      }
      case "DeleteCopy":
        return this.#remove(CONFIG_RESOURCES[change.kind], change.name, change.uid);
      case "ApplyBudget":
        return this.#apply(BUDGETS, name, async () => withNote(renderBudget(owner, change.budget), owner));
      case "DeleteBudget":
        return this.#remove(BUDGETS, name, change.uid);
      case "MarkBudget":
        return markBudget(this.#writer, this.#at(BUDGETS, change.name), change);
      case "ApplyService":
        return this.#apply(SERVICES, change.instance, async () =>
          withNote(renderService(owner, change.instance), owner),
        );
      case "DeleteService":
        return this.#remove(SERVICES, change.instance, change.uid);
      case "CreateClaim":
        return this.#create(CLAIMS, change.name, renderClaim(owner, change));
      case "AdoptClaim":
        return this.#adoptClaim(change);
      case "GrowClaim":
        return this.#growClaim(change);
      case "DeleteClaim":
        if (!change.ifUnbound) return this.#remove(CLAIMS, change.name, change.uid);
        return this.#removeUnless(CLAIMS, change.name, change.uid, hasBeenBound, "has been bound");
      case "ApplySet":
        return this.#apply(STATEFUL_SETS, change.instance, (live) => this.#renderSet(change, live));
      case "CheckPod": {
        const start = { peers: "", bootstrap: "existing" } as const;
        const template = owner.workload.statefulSet
          ? await new Steering(this.#writer, owner).nextPod(change)
          : objectAt(renderSet(owner, { ...change, start }), "spec", "template");
        return template ? checkPod(this.#writer, this.#at(PODS, this.#pod(change.instance)), template) : DONE;
      }
      case "ScaleSet":
        return this.#patch(STATEFUL_SETS, change.instance, {
          metadata: { uid: change.uid },
          spec: { replicas: change.replicas },
        });
      case "DeleteSet":
        return this.#remove(STATEFUL_SETS, change.instance, change.uid);
      case "SteerSet":
        return new Steering(this.#writer, owner).steer(change, (pod) => this.#evict(pod, this.#writer.rehearsing()));
      case "ReleaseSet":
        return new Steering(this.#writer, owner).release(change);
      case "OrphanSet":
        return new Steering(this.#writer, owner).orphan(change);
      case "EvictPod":
        return this.#evict(change);
      case "DeletePod":
        if (!change.ifDown) return this.#remove(PODS, this.#pod(change.instance), change.uid);
        return this.#removeUnless(PODS, this.#pod(change.instance), change.uid, isReady, "has turned Ready");
      case "LabelPod": {
        const { uid, labels, annotations } = change;
        return this.#patch(PODS, this.#pod(change.instance), { metadata: { uid, labels, annotations } });
      }
      case "ResizePod":
        return this.#resize(change);
    }
  }

  #pod(instance: string): string {
    return podName(instance, this.#owner.workload);
  }

  #at(resource: Resource, name: string): Address {
    return { resource, namespace: this.#owner.workload.namespace, name };
  }

  /** A dry run cannot see the namespace that the same commit creates. */
  #creation(reply: Reply): Outcome {
    const noNamespace = reply.status === 404 && stringAt(reply.body, "details", "kind") === "namespaces";
    return noNamespace && this.#writer.dryRun ? DONE : outcomeOf(reply);
  }

  async #writeRecord({ record, expectedVersion }: ChangeOf<"WriteRecord">): Promise<Outcome> {
    const address = this.#at(CONFIG_MAPS, recordName(this.#owner.workload.name));
    const body = renderRecord(this.#owner, record, expectedVersion);
    if (expectedVersion !== undefined) return changeOutcome(await this.#writer.replace(address, body));
    const reply = await this.#writer.create(address, body);
    // Without our labels it is never observed, so a conflict would be met again for ever.
    const live = reply.status === 409 ? await this.#writer.get(address) : undefined;
    return live?.ok && !isLabelled(live.body) ? this.#refuse(live.body) : this.#creation(reply);
  }

  async #create(resource: Resource, name: string, body: JsonObject): Promise<Outcome> {
    const reply = await this.#writer.create(this.#at(resource, name), body);
    const live = reply.status === 409 ? await this.#writer.get(this.#at(resource, name)) : undefined;
    if (!live?.ok || isTerminating(live.body)) return this.#creation(reply);
    return isLabelledFor(live.body, this.#owner) ? DONE : this.#refuse(live.body);
  }

  async #apply(resource: Resource, name: string, render: (live?: JsonObject) => Promise<JsonObject>): Promise<Outcome> {
    const address = this.#at(resource, name);
    const found = await this.#writer.get(address);
    if (found.status === 404) return this.#creation(await this.#writer.apply(address, await render()));
    if (!found.ok) return outcomeOf(found);
    const live = found.body;
    if (workloadOf(live, this.#owner.source) !== this.#owner.workload.name) return this.#refuse(live);
    const body = await render(live);
    const path = exclusivePath(live);
    if (path && partDrift(live).length > 0) {
      // The apply can be valid only once the additions have gone, which a dry run cannot show.
      if (this.#writer.dryRun) return DONE;
      const metadata = { resourceVersion: versionOf(live), managedFields: takenOver(live, path) };
      const taken = await this.#writer.patch(address, { metadata });
      if (!taken.ok) return changeOutcome(taken);
    }
    const metadata = { ...objectAt(body, "metadata"), uid: uidOf(live) };
    return changeOutcome(await this.#writer.apply(address, { ...body, metadata }));
  }

  async #renderSet(change: ChangeOf<"ApplySet">, live: JsonObject | undefined): Promise<JsonObject> {
    const edited = live ? await this.#stillEdited(live, change.instance) : [];
    const set = withNote(renderSet(this.#owner, change), this.#owner, {
      stamp: change.stamp,
      start: change.start,
      edited,
    });
    return { ...set, spec: { ...objectAt(set, "spec"), replicas: change.replicas } };
  }

  /** Correcting a template does not correct the Pod that was made from it, so that is noted until the Pod has gone. */
  async #stillEdited(set: JsonObject, instance: string): Promise<readonly EditedTemplate[]> {
    const edited = editedTemplates(set);
    if (edited.length === 0) return edited;
    const pod = await this.#writer.get(this.#at(PODS, this.#pod(instance)));
    if (!pod.ok) return edited;
    return edited.filter(
      ({ hash }) => hash === templateHashOf(pod.body) || hash === stringAt(set, "status", "updateRevision"),
    );
  }

  async #patch(resource: Resource, name: string, body: JsonObject): Promise<Outcome> {
    return changeOutcome(await this.#writer.patch(this.#at(resource, name), body));
  }

  /** Patches the claim as it is now, or else fails with a conflict. */
  async #patchClaim(name: string, uid: string, decide: (claim: JsonObject) => JsonObject | string): Promise<Outcome> {
    const live = await this.#writer.get(this.#at(CLAIMS, name));
    if (!live.ok) return changeOutcome(live);
    const patch = uidOf(live.body) === uid ? decide(live.body) : `claim ${name} has been replaced`;
    if (typeof patch === "string") return { status: "conflict", output: patch };
    const metadata = { ...objectAt(patch, "metadata"), resourceVersion: versionOf(live.body) };
    return this.#patch(CLAIMS, name, { ...patch, metadata });
  }

  #adoptClaim({ name, uid, instance }: ChangeOf<"AdoptClaim">): Promise<Outcome> {
    return this.#patchClaim(name, uid, (claim) => {
      if (isLabelled(claim) && !isLabelledFor(claim, this.#owner)) return notOurs(claim, this.#owner);
      // A StatefulSet's retention policy makes it or its Pod the claim's owner, and deleting those would take the data.
      const owners = objectsAt(claim, "metadata", "ownerReferences");
      const ownerReferences = owners.filter(({ kind }) => kind !== "StatefulSet" && kind !== "Pod");
      return { metadata: { labels: ownerLabels(this.#owner, instance), ownerReferences } };
    });
  }

  #growClaim({ name, uid, size }: ChangeOf<"GrowClaim">): Promise<Outcome> {
    return this.#patchClaim(name, uid, (claim) =>
      compareQuantities(at(claim, "spec", "resources", "requests", "storage"), size) > 0
        ? `claim ${name} already asks for more than ${size}`
        : { spec: { resources: { requests: { storage: size } } } },
    );
  }

  async #resize({ instance, uid, resources }: ChangeOf<"ResizePod">): Promise<Outcome> {
    const address = this.#at(PODS, this.#pod(instance));
    // The subresource ignores the UID in a patch, so the Pod is read first and held to its version.
    const live = await this.#writer.get(address);
    if (!live.ok) return changeOutcome(live);
    if (uidOf(live.body) !== uid) return { status: "conflict", output: `Pod ${address.name} has been replaced` };
    const containers = Object.entries(resources).map(([name, amounts]) => ({ name, resources: amounts }));
    const body = { metadata: { resourceVersion: versionOf(live.body) }, spec: { containers } };
    return changeOutcome(await this.#writer.patch(address, body, { type: "strategic-merge", subresource: "resize" }));
  }

  async #evict({ instance, uid, budget }: Eviction, writer = this.#writer): Promise<Outcome> {
    const pod = this.#at(PODS, this.#pod(instance));
    const reply = await writer.evict(pod, uid);
    if (reply.status !== 429) return outcomeOf(reply);
    const isByBudget = objectsAt(reply.body, "details", "causes").some(({ reason }) => reason === "DisruptionBudget");
    // To lift the marks for this eviction would let a waiting drain take the turn.
    if (budget && isByBudget && (await onlyMarksForbid(this.#writer, this.#at(BUDGETS, budget))))
      return outcomeOf(await writer.remove(pod, { uid }));
    if (budget) await forgetFinishedEvictions(this.#writer, this.#at(BUDGETS, budget));
    const causes = objectsAt(reply.body, "details", "causes").flatMap((cause) => stringAt(cause, "message") ?? []);
    return { status: "failed", output: [reply.message, ...causes].join(" ") };
  }

  async #remove(resource: Resource, name: string, uid: string): Promise<Outcome> {
    return outcomeOf(await this.#writer.remove(this.#at(resource, name), { uid }));
  }

  async #removeUnless(
    resource: Resource,
    name: string,
    uid: string,
    spared: (object: JsonObject) => boolean,
    why: string,
  ): Promise<Outcome> {
    const live = await this.#writer.get(this.#at(resource, name));
    if (live.status === 404 || (live.ok && uidOf(live.body) !== uid)) return DONE;
    if (!live.ok) return outcomeOf(live);
    if (spared(live.body)) return { status: "conflict", output: `${resource.kind} ${name} ${why}` };
    return outcomeOf(
      await this.#writer.remove(this.#at(resource, name), { uid, resourceVersion: versionOf(live.body) }),
    );
  }

  #refuse(object: JsonObject): Outcome {
    return { status: "refused", output: notOurs(object, this.#owner) };
  }
}

/** For a change to an object that was there: if it has gone or been replaced, a precondition is lost. */
function changeOutcome(reply: Reply): Outcome {
  const replaced = objectsAt(reply.body, "details", "causes").some(({ field }) => field === "metadata.uid");
  return reply.status === 404 || replaced ? { status: "conflict", output: reply.message } : outcomeOf(reply);
}
