import type { Operation, Pool, Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { objectsAt } from "../../api/json.ts";
import { keyOf, UNNAMED_POOL } from "../../api/names.ts";
import { declaredSet, withDeclaredSet } from "../../api/stateful-set.ts";
import type { Manifests } from "../build/manifests.ts";
import { claimTemplateName } from "../build/merge.ts";
import { quote, type Report, reporter } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { cycles } from "./cycles.ts";
import { checkHookTarget } from "./hooks.ts";
import { mayBeInstance, noSuchInstance } from "./pools.ts";
import { checkGatedRequest } from "./stateful-set.ts";
import { containersOf, describePool, namesOf, poolsInUse } from "./templates.ts";

/**
 * The Operations, each with what the other files say against it. Which instances exist is the record's to know, and so
 * is a name in `after` that has no file, since a finished Operation's file may be removed.
 */
export function withProblems({ workloads, operations, objects }: Manifests): Operation[] {
  const byKey = new Map(workloads.map((workload) => [keyOf(workload), workload]));
  const edges = new Map(
    operations.map(({ namespace, name, after }) => [
      `${namespace}/${name}`,
      after.map((other) => `${namespace}/${other}`),
    ]),
  );
  const circular = cycles(edges);
  return operations.map((operation) => {
    const problems: Diagnostic[] = [];
    const report = reporter(operation.origin, problems);
    const cycle = circular.find((members) => members.includes(keyOf(operation)));
    if (cycle)
      report("/spec/after", "AfterCycle", `after goes round in a circle: ${[...cycle, cycle[0]].join(" -> ")}.`);
    const workload = byKey.get(`${operation.namespace}/${operation.workload}`);
    if (workload) {
      checkInstances(operation, workload, report);
      if (workload.statefulSet) checkGatedRequest(operation.request, report);
      checkRequest(operation, withDeclaredSet(workload, declaredSet(workload, objects)), report);
    } else {
      report("/spec/workload", "UnknownWorkload", unknownWorkload(operation, workloads));
    }
    return { ...operation, problems };
  });
}

function unknownWorkload({ namespace, workload: name }: Operation, workloads: readonly Workload[]): string {
  const elsewhere = workloads.find((workload) => workload.name === name);
  const neighbours = workloads.filter((workload) => workload.namespace === namespace).map((workload) => workload.name);
  const hint = elsewhere ? ` Did you mean namespace ${elsewhere.namespace}?` : suggestion(name, neighbours);
  return `No Workload ${quote(name)} is declared in namespace ${namespace}.${hint}`;
}

function checkInstances({ request }: Operation, workload: Workload, report: Report): void {
  const fields = {
    instances: "instances" in request ? request.instances : [],
    offline: "offline" in request ? request.offline : [],
    online: "online" in request ? request.online : [],
    candidate: "candidate" in request && request.candidate ? [request.candidate] : [],
  };
  for (const [field, names] of Object.entries(fields)) {
    for (const name of names.filter((name) => !mayBeInstance(workload, name))) {
      report(`/spec/${field}`, "UnknownInstance", noSuchInstance(workload, name));
    }
  }
}

function checkRequest({ request }: Operation, workload: Workload, report: Report): void {
  const poolName = "pool" in request ? request.pool : undefined;
  const named = workload.pools.filter((pool) => pool.name === poolName);
  if (poolName !== undefined && named.length === 0) {
    const hint = suggestion(poolName, workload.pools.map((pool) => pool.name).filter(Boolean));
    report("/spec/pool", "UnknownPool", `Workload ${workload.name} has no pool ${quote(poolName)}.${hint}`);
    return;
  }
  const pools = poolName === undefined ? poolsInUse(workload) : named;
  const volumesOf = (pool: Pool) => pool.volumes.map(claimTemplateName);
  const checkChoice = (
    field: string,
    chosen: string | undefined,
    choicesOf: (pool: Pool) => string[],
    pointer = `/spec/${field}`,
  ) => {
    const code = field === "volume" ? "UnknownVolume" : "UnknownContainer";
    const choices = pools.flatMap(choicesOf);
    const where = named[0] ? describePool(named[0]) : `Workload ${workload.name}`;
    if (chosen !== undefined && !choices.includes(chosen)) {
      report(pointer, code, `There is no ${field} ${quote(chosen)} in ${where}.${suggestion(chosen, choices)}`);
    } else if (choices.length === 0) {
      report(pointer, code, `There is no ${field} in ${where}.`);
    } else if (chosen === undefined && pools.some((pool) => choicesOf(pool).length > 1)) {
      report(
        pointer,
        "MissingField",
        `There is more than one ${field} in ${where}, so name one.${suggestion("", choices)}`,
      );
    }
  };

  if (request.type === "Switchover" && !workload.hooks.switchover) {
    report("/spec/type", "MissingHook", `Workload ${workload.name} has no switchover hook.`);
  }
  if (
    request.type === "Run" &&
    request.role !== undefined &&
    !(workload.hooks.role && workload.roles.includes(request.role))
  ) {
    const hint = workload.hooks.role ? suggestion(request.role, workload.roles) : " It has no role hook.";
    report("/spec/role", "UnknownRole", `Workload ${workload.name} has no role ${quote(request.role)}.${hint}`);
  }
  // Only the cluster knows the Pod of a StatefulSet that is not declared.
  if (workload.statefulSet && pools.length === 0) return;
  if (request.type === "Run") checkHookTarget(workload, request.hook, "/spec", report);
  if ("fromBackup" in request) {
    request.fromBackup.forEach(({ volume }, index) => {
      checkChoice("volume", volume, volumesOf, `/spec/fromBackup/${index}/volume`);
    });
  }
  if (request.type === "VolumeExpansion") checkChoice("volume", request.volume, volumesOf);
  if (request.type === "VerticalScaling") {
    checkChoice("container", request.container, (pool) =>
      namesOf(request.container ? containersOf(pool) : objectsAt(pool.template, "spec", "containers")),
    );
  }
  if (request.type === "HorizontalScaling" && poolName === undefined && request.replicas) {
    const containers = workload.pools.filter((pool) => pool.name === UNNAMED_POOL).flatMap(containersOf);
    if (containers.length === 0 || containers.some((container) => container.image === undefined)) {
      report(
        "/spec/pool",
        "MissingField",
        `Only the named pools of ${workload.name} have a whole template, so name a pool.`,
      );
    }
  }
}
