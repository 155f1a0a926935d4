import type { HookCall } from "../api/action.ts";
import type { Outcome } from "../api/cluster.ts";
import type { Workload } from "../api/desired.ts";
import { own } from "../api/json.ts";
import type { Named } from "../api/names.ts";
import { type Behaviour, isUp, type ModelState, type Parts, partsOf, type System, systemOf } from "./state.ts";

const LEAVES_NO_TRACE: readonly HookCall["hook"][] = ["healthy", "clusterHealthy", "beforeRollout", "reload", "run"];

function answer(value = ""): Outcome {
  return { status: "done", value };
}

/** A well-behaved stateful system: each hook does at once what its name says. */
export function runHook(state: ModelState, behaviour: Behaviour, id: Named, call: HookCall): Outcome {
  const [parts, system] = [partsOf(state, id), systemOf(state, id)];
  const { hook, subject, host, candidate } = call;
  const pod = own(parts.pods, host);
  const reachable = pod?.running && state.nodes?.find(({ name }) => name === pod.node)?.ready !== false;
  const failure = reachable ? behaviour.hookFailure?.(id, call) : { output: `${host} is not running` };
  if (failure) return { status: "failed", ...failure };
  if (call.part === "until") {
    return call.accepted || own(system.lastHooks, subject) === hook
      ? answer()
      : { status: "failed", output: "not yet" };
  }
  if (hook === "role") return answer(roleOf(parts, system, subject));
  if (hook === "memberId") return answer(`id-of-${subject}`);
  if (LEAVES_NO_TRACE.includes(hook)) return answer();
  system.lastHooks[subject] = hook;
  const leader = system.order.at(-1);
  if (
    hook === "switchover" &&
    candidate !== undefined &&
    leader !== undefined &&
    own(system.roles, subject) === leader &&
    shardOf(parts, system, subject) === shardOf(parts, system, candidate)
  ) {
    system.roles[subject] = roleOf(parts, system, candidate);
    system.roles[candidate] = leader;
  }
  return answer();
}

function shardOf({ sets }: Parts, { sharded }: System, instance: string): string | undefined {
  return sharded ? own(sets, instance)?.stamp.pool : undefined;
}

function depose({ roles, order }: System, isReplaced: (leader: string) => boolean): void {
  for (const [name, role] of Object.entries(roles)) if (role === order.at(-1) && isReplaced(name)) delete roles[name];
}

/** Where no Ready member of the instance's shard has the last role, the first of them takes it. */
function roleOf(parts: Parts, system: System, instance: string): string {
  const { roles, order } = system;
  const [follower = "", leader = ""] = [order[0], order.at(-1)];
  const isNear = (name: string): boolean => shardOf(parts, system, name) === shardOf(parts, system, instance);
  const ready = (parts.record?.instances ?? []).filter(
    ({ name, membership }) => membership === "joined" && isUp(own(parts.pods, name)) && isNear(name),
  );
  const [first] = ready;
  if (first && !ready.some(({ name }) => own(roles, name) === leader)) {
    depose(system, isNear);
    roles[first.name] = leader;
  }
  return own(roles, instance) ?? follower;
}

/** Takes in what the `role` hooks have said. Where one says that it leads, another's label is out of date. */
export function learnRoles(state: ModelState, workload: Workload, said?: ReadonlyMap<string, string>): void {
  if (!said) return;
  const [parts, system] = [partsOf(state, workload), declareRoles(state, workload)];
  const leader = system.order.at(-1);
  const led = new Set([...said].flatMap(([name, role]) => (role === leader ? [shardOf(parts, system, name)] : [])));
  depose(system, (name) => led.has(shardOf(parts, system, name)));
  for (const [name, role] of said) system.roles[name] = role;
}

/** A system does not forget its roles when a manifest stops naming them. */
export function declareRoles(state: ModelState, workload: Workload): System {
  const system = systemOf(state, workload);
  if (workload.roles.length > 0) system.order = workload.roles;
  if (workload.roleScope === "Pool") system.sharded = true;
  return system;
}

/** A process forgets its role and any mode that it was put in; what the members have agreed about it stays. */
export function forgetProcess(system: System, instance: string): void {
  const last = own(system.lastHooks, instance);
  delete system.roles[instance];
  if (last !== "decommission" && last !== "forceRemove") delete system.lastHooks[instance];
}
