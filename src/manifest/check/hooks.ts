import type { Hook as BuiltHook, Workload } from "../../api/desired.ts";
import { messageOf } from "../../api/failure.ts";
import type { Hook, Probe, WorkloadSpec } from "../../api/generated/workload.ts";
import { objectsAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import { pointerTo } from "../../api/pointer.ts";
import { PEER_HOOKS } from "../build/workload.ts";
import { quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { containersOf, describePool, INSTANCE_VARIABLES, namesOf, poolsInUse } from "./templates.ts";

const PEER_VARIABLES = [...INSTANCE_VARIABLES.filter((name) => name !== "PAWL_PEERS"), "PAWL_MEMBER_ID", "PAWL_HOST"];
const HOOK_VARIABLES = [...PEER_VARIABLES, "PAWL_PEERS", "PAWL_CANDIDATE", "PAWL_CANDIDATE_ID", "PAWL_CANDIDATE_HOST"];

export function checkHooks(workload: Workload, spec: WorkloadSpec, report: Report): void {
  const { hooks = {} } = spec;
  checkVariables(workload.peerFormat, "/spec/peerFormat", PEER_VARIABLES, report);
  for (const [name, hook] of Object.entries(hooks) as [string, Hook][]) {
    const pointer = `/spec/hooks/${name}`;
    checkHook(name, hook, pointer, report, workload);
    if (hook.runOn === "Self" && PEER_HOOKS.includes(name)) {
      report(`${pointer}/runOn`, "InvalidValue", `${name} always runs on a peer: the instance itself is not running.`);
    }
  }
  if (hooks.switchover && !hooks.role) {
    report(
      "/spec/hooks/switchover",
      "MissingHook",
      "switchover needs a role hook, which shows that the role has moved.",
    );
  }
  if (workload.drains && !hooks.switchover) {
    report("/spec/drains", "MissingHook", "HandOver needs a switchover hook, or a profile that has one.");
  }
  if (hooks.role && workload.roles.length === 0) {
    report("/spec/roles", "MissingField", "The role hook needs spec.roles: its values, in update order.");
  }
  for (const [output, role] of Object.entries(hooks.role?.values ?? {})) {
    if (role === undefined || workload.roles.length === 0 || workload.roles.includes(role)) continue;
    const message = `${quote(role)} is not in spec.roles.${suggestion(role, workload.roles)}`;
    report(pointerTo("/spec/hooks/role/values", output), "UnknownRole", message);
  }
  if (workload.roles.length > 0 && !hooks.role) {
    report("/spec/roles", "MissingHook", "With no role hook, no instance has any of these roles.", "warning");
  }
  for (const [hook, partner] of [
    ["recommission", "decommission"],
    ["resume", "pause"],
  ] as const) {
    if (hooks[hook] && !hooks[partner]) {
      report(`/spec/hooks/${hook}`, "MissingHook", `With no ${partner} hook, ${hook} never runs.`, "warning");
    }
  }
}

/** The texts in which variables are expanded, each with its pointer. */
export function textsOf({ exec, http, output }: Probe): (readonly [below: string, text: string])[] {
  return [
    ...(exec?.command ?? []).map((text, index) => [`/exec/command/${index}`, text] as const),
    ...Object.entries(http?.headers ?? {}).map(
      ([name, text = ""]) => [pointerTo("/http/headers", name), text] as const,
    ),
    ["/http/path", http?.path ?? ""],
    ["/http/body", http?.body ?? ""],
    ["/output", output ?? ""],
  ];
}

/** With no `workload`, as for an Operation's command, it checks only what the hook itself shows. */
export function checkHook(name: string, hook: Hook, pointer: string, report: Report, workload?: Workload): void {
  checkProbe(workload, name, hook, pointer, report);
  if (hook.choosesSuccessor && name !== "switchover") {
    report(`${pointer}/choosesSuccessor`, "InvalidValue", "Only the switchover hook has a successor.");
  }
  if (hook.until) checkProbe(workload, name, hook.until, `${pointer}/until`, report);
}

function checkProbe(workload: Workload | undefined, hook: string, probe: Probe, pointer: string, report: Report): void {
  const { exec, http, label, output } = probe;
  if (probe.whileUnready && hook !== "healthy") {
    report(`${pointer}/whileUnready`, "InvalidValue", "Only the healthy hook can be asked of a Pod that is not Ready.");
  }
  if (exec && http) report(`${pointer}/http`, "InvalidValue", 'Give "exec" or "http", not both.');
  if (label === undefined) {
    if (!exec && !http) report(`${pointer}/exec`, "MissingField", 'A hook needs "exec" or "http".');
  } else if (hook !== "role") {
    report(`${pointer}/label`, "InvalidValue", 'Only the role hook can read a label. Give "exec" or "http".');
  } else if (exec || http || probe.runOn === "Peer") {
    report(
      `${pointer}/label`,
      "InvalidValue",
      'A label is read from the Pod itself. Remove "exec", "http" and "runOn".',
    );
  } else if (label === LABELS.role) {
    report(`${pointer}/label`, "InvalidValue", `pawl writes ${label} itself. Name the label that the system sets.`);
  }

  for (const [below, text] of textsOf(probe)) {
    checkHookVariables(text, pointer + below, report);
    if (hook !== "switchover" && /\$\(PAWL_CANDIDATE(_ID|_HOST)?\)/.test(text)) {
      report(pointer + below, "UnknownVariable", "Only the switchover hook has a candidate.");
    }
    if (/\$\(PAWL_(MEMBER|CANDIDATE)_ID\)/.test(text) && workload && !workload.hooks.memberId) {
      report(pointer + below, "MissingHook", "This id comes from the memberId hook, and there is none.", "warning");
    }
  }

  try {
    new RegExp(output?.replace(/\$\(PAWL_\w+\)/g, "x") ?? "", "m");
  } catch (error) {
    const reason = messageOf(error).split(": ").at(-1);
    report(`${pointer}/output`, "InvalidPattern", `output is no JavaScript regular expression: ${reason}.`);
  }

  if (workload) checkTarget(workload, exec?.container, http?.port, pointer, report);
}

/** Checks the hooks against the Pod of a StatefulSet that is declared elsewhere in the commit. */
export function checkTargets(workload: Workload, report: Report): void {
  for (const [name, hook] of Object.entries(workload.hooks))
    checkHookTarget(workload, hook, `/spec/hooks/${name}`, report);
}

export function checkHookTarget(
  workload: Workload,
  { handler, until }: BuiltHook,
  pointer: string,
  report: Report,
): void {
  if (handler.type === "exec") checkTarget(workload, handler.container, undefined, pointer, report);
  if (handler.type === "http") checkTarget(workload, undefined, handler.port, pointer, report);
  if (until) checkHookTarget(workload, until, `${pointer}/until`, report);
}

function checkTarget(
  workload: Workload,
  container: string | undefined,
  port: string | number | undefined,
  pointer: string,
  report: Report,
): void {
  for (const pool of poolsInUse(workload)) {
    const containers = containersOf(pool);
    const running = namesOf(objectsAt(pool.template, "spec", "containers")).concat(
      namesOf(containers.filter(({ restartPolicy }) => restartPolicy === "Always")),
    );
    if (container !== undefined && running.length > 0 && !running.includes(container)) {
      const message = `No container ${quote(container)} keeps running in ${describePool(pool)}.`;
      report(`${pointer}/exec/container`, "UnknownContainer", message + suggestion(container, running));
    }
    const ports = namesOf(containers.flatMap((one) => objectsAt(one, "ports"))).filter(Boolean);
    if (typeof port === "string" && !ports.includes(port)) {
      const hint = /^\d+$/.test(port) ? " Write a number with no quotes." : suggestion(port, ports);
      report(`${pointer}/http/port`, "UnknownPort", `No port is named ${quote(port)} in ${describePool(pool)}.${hint}`);
    }
  }
}

export function checkHookVariables(text: string, pointer: string, report: Report): void {
  checkVariables(text, pointer, HOOK_VARIABLES, report);
}

/** Only names in capitals count, so that a script may still say `$(hostname)`. */
function checkVariables(text: string, pointer: string, known: readonly string[], report: Report): void {
  if (text.includes("$(with.")) {
    report(pointer, "UnknownVariable", "Only a Profile has parameters, each as $(with.NAME). Write the value itself.");
  }
  if (text.includes("$(run.")) {
    const message = "$(run.NAME) can only be the whole first word of a hook's command, in a Profile that has commands.";
    report(pointer, "UnknownVariable", message);
  }
  for (const [, name = ""] of text.matchAll(/\$\(([A-Z][A-Z\d_]*|[Pp]awl_\w+|PAWL_\w+)\)/g)) {
    if (known.includes(name)) continue;
    const hint = suggestion(name, known) || " Only pawl's own variables are expanded, not the container's.";
    report(pointer, "UnknownVariable", `pawl has no variable $(${name}) here.${hint}`);
  }
}
