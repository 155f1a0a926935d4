import type { ChangeOf, Eviction } from "../../api/action.ts";
import { FIELD_MANAGER } from "../../api/bodies/ownership.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import type { Outcome } from "../../api/cluster.ts";
import { DONE } from "../../api/cluster.ts";
import { at, type JsonObject, numberAt, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { ANNOTATIONS, claimName } from "../../api/names.ts";
import { gateHolder, hasHiddenValues, PARTITION } from "../../api/stateful-set.ts";
import { type Address, STATEFUL_SETS, uidOf, versionOf } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";
import { managedFieldsOf } from "./managers.ts";
import type { Owner } from "./ownership.ts";

function partitionPatch(partition: number | undefined): JsonObject {
  return partition === undefined ? {} : { updateStrategy: { rollingUpdate: { partition } } };
}

/** Writes to the StatefulSet of the user's that a Workload gates. */
export class Steering {
  readonly #writer: Writer;
  readonly #owner: Owner;
  readonly #address: Address;

  constructor(writer: Writer, owner: Owner) {
    this.#writer = writer;
    this.#owner = owner;
    this.#address = {
      resource: STATEFUL_SETS,
      namespace: owner.workload.namespace,
      name: owner.workload.statefulSet ?? "",
    };
  }

  /** `mayEvict` asks the disruption budget, in a dry run. */
  async steer(change: ChangeOf<"SteerSet">, mayEvict: (pod: Eviction) => Promise<Outcome>): Promise<Outcome> {
    const { replicas, partition, currentHash, evicts } = change;
    let reply = await this.#writer.get(this.#address);
    if (!reply.ok && reply.status !== 404) return outcomeOf(reply);
    const live = reply.body;
    const scales = replicas !== numberAt(live, "spec", "replicas");
    const moves = partition !== undefined && partition !== numberAt(live, ...PARTITION);
    const fallsBack = currentHash !== undefined && currentHash !== stringAt(live, "status", "currentRevision");
    // A template that has arrived since the plan was made must not pass under this partition.
    const outrun = (scales || moves || fallsBack) && numberAt(live, "metadata", "generation") !== change.generation;
    if (uidOf(live) !== change.uid || outrun)
      return { status: "conflict", output: `StatefulSet ${this.#address.name} has changed` };
    const budget = moves && evicts ? await mayEvict(evicts) : DONE;
    if (budget.status !== "done") return budget;

    const annotations = { [ANNOTATIONS.gatedBy]: gateHolder(this.#owner.source, this.#owner.workload) };
    if (
      scales ||
      moves ||
      at(live, "metadata", "annotations", ANNOTATIONS.gatedBy) !== annotations[ANNOTATIONS.gatedBy]
    ) {
      const spec = { ...(scales && { replicas }), ...partitionPatch(partition) };
      reply = await this.#writer.patch(this.#address, {
        metadata: { resourceVersion: versionOf(live), annotations },
        spec,
      });
    }
    if (!reply.ok || !fallsBack) return outcomeOf(reply);
    const status = { metadata: { resourceVersion: versionOf(reply.body) }, status: { currentRevision: currentHash } };
    return outcomeOf(await this.#writer.patch(this.#address, status, { subresource: "status" }));
  }

  async release({ uid, partition }: ChangeOf<"ReleaseSet">): Promise<Outcome> {
    const metadata = { uid, annotations: { [ANNOTATIONS.gatedBy]: null } };
    const reply = await this.#writer.patch(this.#address, { metadata, spec: partitionPatch(partition) });
    if (!reply.ok) return reply.status === 404 ? DONE : outcomeOf(reply);
    // A field that pawl still managed would be a conflict for whoever declares it next. If this is lost, no harm is done.
    const managedFields = managedFieldsOf(reply.body).filter(
      ({ manager, operation }) => manager !== FIELD_MANAGER || operation === "Apply",
    );
    const patch = [{ op: "replace", path: "/metadata/managedFields", value: managedFields }];
    if (partition !== undefined && managedFields.length > 0)
      await this.#writer.patch(this.#address, patch, { type: "json" });
    return DONE;
  }

  async orphan({ uid }: ChangeOf<"OrphanSet">): Promise<Outcome> {
    return outcomeOf(await this.#writer.remove(this.#address, { uid }, "Orphan"));
  }

  /** The Pod that its controller would make. Only a plan asks about a template that is not applied yet. */
  async nextPod({ instance, blueprint }: ChangeOf<"CheckPod">): Promise<JsonObject | undefined> {
    const { ok, body } = await this.#writer.get(this.#address);
    if (!ok) return undefined;
    const planned = this.#writer.dryRun && !hasHiddenValues(blueprint.template);
    const template = planned ? blueprint.template : objectAt(body, "spec", "template");
    const claimed = objectsAt(body, "spec", "volumeClaimTemplates").map(volumeName);
    const volumes = [
      ...claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: claimName(name, instance) } })),
      ...objectsAt(template, "spec", "volumes").filter(({ name }) => !claimed.includes(String(name))),
    ];
    return { ...template, spec: { ...objectAt(template, "spec"), volumes } };
  }
}
