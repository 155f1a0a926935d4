import type { Counts } from "../../api/counts.ts";
import type { Handler, Hook, Hooks, OrdinalRange, Placement, Pool, Probe, Rule, Workload } from "../../api/desired.ts";
import { ROLE_INTERVAL_SECONDS } from "../../api/desired.ts";
import type { Origin } from "../../api/diagnostic.ts";
import type * as Written from "../../api/generated/workload.ts";
import { compareText, type JsonObject, objectAt, objectsAt, stringMapAt } from "../../api/json.ts";
import { UNNAMED_POOL } from "../../api/names.ts";
import { canonicalClaim, canonicalTemplate } from "./canonical.ts";
import { claimTemplateName, mergeClaims, mergeTemplate } from "./merge.ts";

export const PEER_HOOKS: readonly string[] = ["join", "forceRemove"];

/** A manifest that fits its schema. `body` still has its nulls, which in a pool's template remove a field. */
export interface WorkloadManifest {
  readonly written: Pick<Written.Workload, "metadata" | "spec">;
  readonly body: JsonObject;
  readonly counts?: Counts;
}

/** The part of a Workload's `spec` that a profile may supply. */
export type Conduct = Pick<Written.WorkloadSpec, "roles" | "roleScope" | "hooks" | "rollout">;

export function toConduct(spec: Conduct): Pick<Workload, "roles" | "roleScope" | "hooks"> & { rules: Rule[] } {
  return {
    roles: spec.roles ?? [],
    ...(spec.roleScope === "Pool" && { roleScope: spec.roleScope }),
    hooks: toHooks(spec.hooks ?? {}),
    rules: (spec.rollout?.rules ?? []).map(({ path, strategy, includeSubfields = true }) => ({
      path,
      strategy,
      includeSubfields,
    })),
  };
}

export function toWorkload(manifest: WorkloadManifest, origin: Origin, defaultNamespace: string): Workload {
  const { metadata, spec } = manifest.written;
  const { rollout = {}, volumeRetention = {}, roleIntervalSeconds = ROLE_INTERVAL_SECONDS } = spec;
  const { rules, ...conduct } = toConduct(spec);
  const namespace = metadata.namespace ?? defaultNamespace;
  return {
    namespace,
    name: metadata.name,
    ...(spec.statefulSet !== undefined && { statefulSet: spec.statefulSet }),
    origin,
    annotations: stringMapAt(manifest.body, "metadata", "annotations"),
    policy: spec.instanceManagementPolicy ?? "OrderedReady",
    minReadySeconds: spec.minReadySeconds ?? 0,
    stopped: spec.stopped ?? false,
    retention: {
      whenScaled: volumeRetention.whenScaled ?? "Retain",
      whenDeleted: volumeRetention.whenDeleted ?? "Retain",
    },
    disruptionBudget: spec.disruptionBudget ?? true,
    ...(spec.drains === "HandOver" && { drains: spec.drains }),
    naming: spec.naming ?? "Flat",
    offlineInstances: (spec.offlineInstances ?? []).toSorted(),
    pools: toPools(manifest),
    uncounted: [{ name: UNNAMED_POOL, replicas: spec.replicas }, ...(spec.pools ?? [])].flatMap(({ name, replicas }) =>
      replicas === undefined ? name : [],
    ),
    ...(manifest.counts && { counts: manifest.counts }),
    ...conduct,
    ...(roleIntervalSeconds !== ROLE_INTERVAL_SECONDS && { roleIntervalSeconds }),
    ...(spec.healthIntervalSeconds !== undefined && { healthIntervalSeconds: spec.healthIntervalSeconds }),
    peerFormat: spec.peerFormat ?? "$(PAWL_INSTANCE)",
    dependsOn: [...new Set(spec.dependsOn?.map((name) => workloadKey(name, namespace)))].sort(),
    allowDataLoss: spec.allowDataLoss ?? false,
    rollout: {
      paused: rollout.paused ?? false,
      ...(rollout.group !== undefined && { group: rollout.group }),
      ...(rollout.canary !== undefined && { canary: rollout.canary }),
      ...(rollout.windows && { windows: rollout.windows }),
      progressDeadlineSeconds: rollout.progressDeadlineSeconds ?? 600,
      assessSeconds: rollout.assessSeconds ?? 60,
      ...(rollout.promote ? { promote: rollout.promote } : {}),
      rules,
    },
  };
}

/** The key that `name` or `namespace/name` stands for, seen from `namespace`. */
export function workloadKey(reference: string, namespace: string): string {
  return reference.includes("/") ? reference : `${namespace}/${reference}`;
}

function toPools({ written: { spec }, body }: WorkloadManifest): Pool[] {
  const template = objectAt(body, "spec", "template");
  const claims = objectsAt(body, "spec", "volumeClaimTemplates");
  const patches = objectsAt(body, "spec", "pools");
  const named = (spec.pools ?? []).map(
    (pool, index): Pool => ({
      name: pool.name,
      pointer: `/spec/pools/${index}`,
      replicas: pool.replicas ?? 1,
      ordinals: joinRanges((pool.ordinals ?? []).map(toRange)),
      template: canonicalTemplate(mergeTemplate(template, objectAt(patches[index], "template"))),
      volumes: toVolumes(mergeClaims(claims, objectsAt(patches[index], "volumeClaimTemplates"))),
      placement: toPlacement(pool.placement ?? spec.placement),
    }),
  );
  const unnamed: Pool = {
    name: UNNAMED_POOL,
    pointer: "/spec",
    replicas: spec.replicas ?? (named.length > 0 || spec.statefulSet !== undefined ? 0 : 1),
    ordinals: [],
    template: canonicalTemplate(template),
    volumes: toVolumes(claims),
    placement: toPlacement(spec.placement),
  };
  return [unnamed, ...named.sort((left, right) => compareText(left.name, right.name))];
}

function toVolumes(claims: readonly JsonObject[]): JsonObject[] {
  return claims
    .map(canonicalClaim)
    .sort((left, right) => compareText(claimTemplateName(left), claimTemplateName(right)));
}

export function toRange(written: number | string): OrdinalRange {
  const [first = 0, last = first] = String(written).split("-").map(Number);
  return { first, last };
}

function joinRanges(ranges: readonly OrdinalRange[]): OrdinalRange[] {
  const joined: OrdinalRange[] = [];
  for (const range of ranges.toSorted((left, right) => left.first - right.first)) {
    const previous = joined.at(-1);
    if (!previous || range.first > previous.last + 1) joined.push(range);
    else joined[joined.length - 1] = { first: previous.first, last: Math.max(previous.last, range.last) };
  }
  return joined;
}

function toPlacement({ mode = "Spread", onePerNode = false, spreads = [] }: Written.Placement = {}): Placement {
  return {
    mode,
    onePerNode,
    spreads: spreads.map(({ name, nodeSelector, weight = 100 }) => ({
      name,
      nodeSelector: stringMapAt(nodeSelector),
      weight,
    })),
  };
}

function toHooks(hooks: Written.Hooks): Hooks {
  const entries = Object.entries(hooks).map(([name, hook]) => [
    name,
    toHook(hook, PEER_HOOKS.includes(name) ? "Peer" : "Self"),
  ]);
  return Object.fromEntries(entries);
}

export function toHook(hook: Written.Hook, runOn: Probe["runOn"]): Hook {
  const probe: Hook = { ...toProbe(hook, runOn), ...(hook.choosesSuccessor && { choosesSuccessor: true }) };
  return hook.until ? { ...probe, until: toProbe(hook.until, probe.runOn) } : probe;
}

function toProbe(probe: Written.Probe, runOn: Probe["runOn"]): Probe {
  return {
    runOn: probe.runOn ?? runOn,
    handler: toHandler(probe),
    timeoutSeconds: probe.timeoutSeconds ?? 30,
    ...(probe.output !== undefined && { output: probe.output }),
    ...(probe.values && { values: stringMapAt(probe.values) }),
    ...(probe.whileUnready && { whileUnready: true }),
  };
}

function toHandler({ exec, http, label }: Written.Probe): Handler {
  if (label !== undefined) return { type: "label", name: label };
  if (!http) return { type: "exec", command: [], ...exec };
  const { port, path = "/", method = "GET", scheme = "HTTP", headers, body } = http;
  return {
    type: "http",
    port,
    path,
    method,
    scheme,
    ...(headers && { headers: stringMapAt(headers) }),
    ...(body !== undefined && { body }),
  };
}
