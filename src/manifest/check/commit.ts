import type { Operation, Workload } from "../../api/desired.ts";
import { type Diagnostic, type Origin, placeOf } from "../../api/diagnostic.ts";
import { stringAt } from "../../api/json.ts";
import { ANNOTATIONS, claimName, keyOf, ordinalIn, parseKey } from "../../api/names.ts";
import { objectKey } from "../../api/objects.ts";
import type { Manifests } from "../build/manifests.ts";
import { claimTemplateName } from "../build/merge.ts";
import { DEPENDS_ON_POINTER } from "../build/object.ts";
import { workloadKey } from "../build/workload.ts";
import { declaredTwice, describePlace, quote, reporter } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { checkBudgets } from "./budgets.ts";
import { cycles } from "./cycles.ts";
import { listed } from "./metadata.ts";
import { checkPodNames } from "./pod-names.ts";
import { covers, prefixOf } from "./pools.ts";
import { checkGatedSets } from "./stateful-set.ts";

/** What only the files together can show. With `partial`, some of them could not be read. */
export function checkCommit(manifests: Manifests, partial: boolean): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  checkDuplicates(manifests, diagnostics);
  checkCollisions(manifests, diagnostics);
  checkGatedSets(manifests, diagnostics);
  checkReserved(manifests, diagnostics);
  checkBudgets(manifests, diagnostics);
  checkPodNames(manifests, diagnostics);
  checkDependencies(manifests, partial, diagnostics);
  return diagnostics;
}

function checkDuplicates({ workloads, operations, objects }: Manifests, diagnostics: Diagnostic[]): void {
  const ours = (kind: string) => (named: Workload | Operation) => ({ ...named, apiVersion: "pawl.dev/v1", kind });
  const first = new Map<string, Origin>();
  for (const object of [...workloads.map(ours("Workload")), ...operations.map(ours("Operation")), ...objects]) {
    const earlier = first.get(objectKey(object));
    if (!earlier) {
      first.set(objectKey(object), object.origin);
      continue;
    }
    const name = object.namespace === "" ? object.name : keyOf(object);
    diagnostics.push(declaredTwice(`${object.kind} ${name}`, earlier, object.origin));
  }
}

/** A name such as `redis-6379` is left alone, unless a pool lists that ordinal. */
const LIKELY_ORDINALS = 1000;

function checkCollisions({ workloads, objects }: Manifests, diagnostics: Diagnostic[]): void {
  const instances = new Map<string, Workload>();
  const claims = new Map<string, { workload: Workload; volume: string }>();
  for (const workload of workloads) {
    const collisions = new Map<string, string>();
    for (const pool of workload.statefulSet ? [] : workload.pools) {
      const prefix = prefixOf(workload, pool);
      const pointer = prefix === `${workload.name}-` ? "/metadata/name" : `${pool.pointer}/name`;
      const collide = (what: string, rival: Workload) => {
        const message = `${what} would also belong to Workload ${rival.name} (${describePlace(rival.origin)}). Rename one.`;
        if (!collisions.has(pointer)) collisions.set(pointer, message);
      };
      const rival = instances.get(`${workload.namespace}/${prefix}`) ?? workload;
      if (rival.name !== workload.name) collide(`Instance names such as ${prefix}0`, rival);
      instances.set(`${workload.namespace}/${prefix}`, rival);
      for (const volume of pool.volumes.map(claimTemplateName)) {
        const claim = claimName(volume, prefix);
        const holder = claims.get(`${workload.namespace}/${claim}`) ?? { workload, volume };
        if (holder.volume !== volume) collide(`Claim names such as ${claim}0`, holder.workload);
        claims.set(`${workload.namespace}/${claim}`, holder);
      }
    }
    for (const [pointer, message] of collisions)
      reporter(workload.origin, diagnostics)(pointer, "NameCollision", message);
  }

  for (const { apiVersion, kind, namespace, name, origin } of objects) {
    if (!["v1 Service", "apps/v1 StatefulSet"].includes(`${apiVersion} ${kind}`)) continue;
    const prefix = name.replace(/\d+$/, "");
    const [workload, ordinal] = [instances.get(`${namespace}/${prefix}`), ordinalIn(name, prefix)];
    if (!workload || ordinal === undefined) continue;
    if (ordinal >= LIKELY_ORDINALS && !workload.pools.some((pool) => covers(pool.ordinals, ordinal))) continue;
    const message = `Workload ${workload.name} (${describePlace(workload.origin)}) needs the name ${name} for an instance's ${kind}. Rename this one.`;
    reporter(origin, diagnostics)("", "NameCollision", message);
  }
}

const RESERVED = /^pawl-((record|inventory|progress|suspensions)-|cluster$)/;

function checkReserved({ objects }: Manifests, diagnostics: Diagnostic[]): void {
  for (const { apiVersion, kind, name, origin } of objects) {
    if (apiVersion !== "v1" || kind !== "ConfigMap" || !RESERVED.test(name)) continue;
    reporter(origin, diagnostics)(
      "",
      "NameCollision",
      `pawl keeps its own state under names such as ${name}. Rename this one.`,
    );
  }
}

function checkDependencies({ workloads, objects }: Manifests, partial: boolean, diagnostics: Diagnostic[]): void {
  const edges = new Map(workloads.map((workload) => [keyOf(workload), workload.dependsOn]));
  const checkNames = (keys: readonly string[], origin: Origin, pointer: string) => {
    for (const key of partial ? [] : keys.filter((key) => !edges.has(key))) {
      const elsewhere = [...edges.keys()].find((other) => parseKey(other).name === parseKey(key).name);
      const hint = elsewhere ? ` Did you mean ${quote(elsewhere)}?` : suggestion(key, edges.keys());
      const message = `It depends on Workload ${quote(key)}, which is not declared.${hint}`;
      diagnostics.push({ severity: "error", code: "UnknownDependency", message, ...placeOf(origin, pointer) });
    }
  };
  const circular = cycles(edges);
  for (const workload of workloads) {
    checkNames(workload.dependsOn, workload.origin, "/spec/dependsOn");
    const cycle = circular.find(([first]) => first === keyOf(workload));
    if (!cycle) continue;
    const message = `dependsOn goes round in a circle: ${[...cycle, cycle[0]].join(" -> ")}.`;
    reporter(workload.origin, diagnostics)("/spec/dependsOn", "DependencyCycle", message);
  }
  for (const { body, namespace, origin } of objects) {
    const names = listed(stringAt(body, "metadata", "annotations", ANNOTATIONS.dependsOn));
    checkNames(
      names.map((name) => workloadKey(name, namespace)),
      origin,
      DEPENDS_ON_POINTER,
    );
  }
}
