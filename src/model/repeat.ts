import type { Step } from "../api/action.ts";
import { volumeName } from "../api/bodies/volumes.ts";
import { own, sameJson } from "../api/json.ts";
import { claimName } from "../api/names.ts";
import type { InstanceRecord } from "../api/record.ts";
import { hasLabels } from "../plan/goal/nodes.ts";
import { type ModelState, newUid, type Parts, type System } from "./state.ts";
import { forgetProcess } from "./system.ts";

// Each restart takes several plans of the whole Workload, so a rollout's forecast would grow with the square of its
// size. Once the engine has restarted three neighbours alike, those below that differ in nothing are taken to follow.

/** Fewer are left to the engine. */
const FEWEST = 20;

/** The fields that an instance at rest may have. With any other, the engine has to look at it. */
const AT_REST: ReadonlySet<string> = new Set<keyof InstanceRecord>([
  ...(["name", "ordinal", "pool", "state", "membership", "bootstrap", "spread", "placedBy", "node", "daemon"] as const),
  ...(["memberId", "revision", "readyRevision", "formerRevision", "replaces", "adopted"] as const),
]);

/** `steps` are the Workload's last three, of which the third has just been taken. Returns those that follow. */
export function repeatRestarts(state: ModelState, parts: Parts, system: System, steps: readonly Step[]): Step[] {
  const [{ record }, last] = [parts, steps.at(-1)];
  if (!record || record.instances.length < FEWEST || steps.length < 3 || !last || !isPlainRestart(last)) return [];
  const { instances } = record;
  const at = instances.findIndex(({ name }) => name === last.instance);
  const alike = steps.every((step, index) => sameJson(step, { ...last, instance: instances[at + 2 - index]?.name }));
  const model = instances[at + 1];
  const modelPod = model && own(parts.pods, model.name);
  if (!alike || !modelPod || model.readyRevision !== model.revision) return [];

  const isNext = likeness(state, parts, system, model);
  const first = instances.findLastIndex((one, index) => index < at && !isNext(one)) + 1;
  const followers = instances.slice(first, at).reverse();
  if (followers.length < FEWEST) return [];
  const { revision = "", readyRevision, formerRevision, moved } = model;
  const restarted = (one: InstanceRecord, index: number): InstanceRecord =>
    index >= first && index < at ? { ...one, revision, readyRevision, formerRevision, moved } : one;
  parts.record = { ...record, instances: instances.map(restarted) };
  for (const { name } of followers) {
    const [set, pod] = [own(parts.sets, name), own(parts.pods, name)];
    if (set) parts.sets[name] = { ...set, stamp: { ...set.stamp, revision } };
    parts.pods[name] = { ...modelPod, uid: newUid(state), node: pod?.node };
    forgetProcess(system, name);
  }
  return followers.map(({ name }) => ({ ...last, instance: name }));
}

function isPlainRestart({ action, operation, strategy, diff = [] }: Step): boolean {
  const changesClaims = diff.some(({ path }) => path.startsWith("volumeClaimTemplates"));
  return action === "Replace" && strategy !== undefined && operation === undefined && !changesClaims;
}

/** Whether an instance is as `model` was before its restart, and has the lowest role, so that none goes before it. */
function likeness(
  state: ModelState,
  parts: Parts,
  system: System,
  model: InstanceRecord,
): (one: InstanceRecord) => boolean {
  const nodes = new Map(state.nodes?.map((node) => [node.name, node]));
  const volumes = own(system.blueprints, own(parts.pods, model.name)?.revision ?? "")?.volumes.map(volumeName) ?? [];
  const claimsOf = ({ name }: InstanceRecord) =>
    volumes.map((volume) => ({ ...own(parts.claims, claimName(volume, name)), uid: "", instance: "" }));
  const modelClaims = claimsOf(model);
  return (one) => {
    const [set, pod] = [own(parts.sets, one.name), own(parts.pods, one.name)];
    const node = nodes.get(pod?.node ?? "");
    const closed = node && (!node.ready || node.cordoned || node.taints.length > 0);
    return (
      Object.entries(one).every(([field, value]) => value === undefined || AT_REST.has(field)) &&
      one.state === "active" &&
      one.pool === model.pool &&
      one.revision === model.formerRevision &&
      pod?.readySince !== undefined &&
      !(pod.terminating || pod.drift?.length || pod.resizing) &&
      !(set?.drift?.length || set?.problem) &&
      !closed &&
      (!node || hasLabels(node, set?.stamp.nodeSelector ?? {})) &&
      (own(system.roles, one.name) ?? system.order[0]) === system.order[0] &&
      sameJson(claimsOf(one), modelClaims)
    );
  };
}
