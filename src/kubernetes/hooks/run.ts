import type { HookCall } from "../../api/action.ts";
import { annotationOf } from "../../api/bodies/object-body.ts";
import { isProbeHook } from "../../api/desired.ts";
import { type JsonObject, objectsAt } from "../../api/json.ts";
import { keyOf, LABELS, podName } from "../../api/names.ts";
import type { Client } from "../wire/client.ts";
import { type Address, labelOf, objectPath, PODS } from "../wire/resource.ts";
import { notOurs, type Owner } from "../workload/ownership.ts";
import { isPodOf } from "../workload/stateful-set.ts";
import { requestFromPod } from "./http.ts";
import type { HookResult } from "./output.ts";

/** The questions of this turn of the event loop, by all that their answers depend on. */
const questions = new WeakMap<Client, Map<string, Promise<HookResult>>>();

/**
 * Asking hooks that put the same question to the same Pod at the same moment share one run of it, which each reads by
 * its own `output`. One that comes later gets a run of its own, so no answer is older than its question.
 */
export function runHook(
  client: Client,
  owner: Owner,
  call: HookCall,
  ended: AbortSignal | undefined,
): Promise<HookResult> {
  if (call.part !== "hook" || !isProbeHook(call.hook)) return runOnce(client, owner, call, ended);
  const asked = questions.get(client) ?? new Map<string, Promise<HookResult>>();
  if (!questions.has(client)) setImmediate(() => questions.delete(client));
  questions.set(client, asked);
  const key = JSON.stringify([keyOf(owner.workload), call.host, call.handler, call.timeoutSeconds]);
  const result = asked.get(key) ?? runOnce(client, owner, call, ended);
  asked.set(key, result);
  return result;
}

/**
 * Runs a hook once: it may not be safe to repeat, and the engine decides when to try again. Kubernetes cannot stop a
 * command, so one that changes something is awaited past its timeout. Otherwise the next attempt would run beside it.
 */
async function runOnce(
  client: Client,
  owner: Owner,
  call: HookCall,
  ended: AbortSignal | undefined,
): Promise<HookResult> {
  const stop = new AbortController();
  const interrupt = () => stop.abort(new Error("interrupted, because pawl is stopping"));
  const timeOut = () => stop.abort(new Error(`timed out after ${call.timeoutSeconds}s`));
  const timer =
    call.part === "hook" && !isProbeHook(call.hook) ? undefined : setTimeout(timeOut, call.timeoutSeconds * 1000);
  const signals = ended ? [client.closed, ended] : [client.closed];
  for (const signal of signals) signal.addEventListener("abort", interrupt);
  try {
    return await callPod(client, owner, call, stop.signal);
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal.removeEventListener("abort", interrupt);
  }
}

/** A service mesh may put its proxy ahead of the template's containers, which all have pawl's variables if it made them. */
function firstDeclared(pod: JsonObject): string {
  const containers = objectsAt(pod, "spec", "containers");
  const declared = containers.find((each) => objectsAt(each, "env").some(({ name }) => name === "PAWL_INSTANCE"));
  const chosen = declared ? undefined : annotationOf(pod, "kubectl.kubernetes.io/default-container");
  return chosen ?? String((declared ?? containers[0])?.name);
}

async function callPod(client: Client, owner: Owner, call: HookCall, signal: AbortSignal): Promise<HookResult> {
  const address: Address = {
    resource: PODS,
    namespace: owner.workload.namespace,
    name: podName(call.host, owner.workload),
  };
  const timeoutMs = call.timeoutSeconds * 1000;
  const pod = await client.request({ method: "GET", path: objectPath(address), timeoutMs, urgent: true });
  if (!pod.ok) return { ending: pod.message, printed: "", unheard: true };
  const { name, statefulSet } = owner.workload;
  if (statefulSet ? !isPodOf(pod.body, statefulSet) : labelOf(pod.body, LABELS.workload) !== name)
    return { ending: notOurs(pod.body, owner), printed: "" };
  const { handler } = call;
  if (handler.type === "http") return requestFromPod(client, address, pod.body, handler, signal);
  if (handler.type === "files")
    return (await import("./files.ts")).checkFiles(client, address, pod.body, handler.configs, signal);
  if (handler.type === "label") {
    const value = labelOf(pod.body, handler.name);
    return { printed: value ?? "", ...(value === undefined && { ending: `its Pod has no label ${handler.name}` }) };
  }
  const container = handler.container ?? firstDeclared(pod.body);
  const { execInPod } = await import("./exec.ts");
  return execInPod(client, address, container, handler.command, signal);
}
