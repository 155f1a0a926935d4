import { parseQuantity } from "../../api/bodies/quantity.ts";
import type { Outcome } from "../../api/cluster.ts";
import { DONE } from "../../api/cluster.ts";
import { type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import type { Address } from "../wire/resource.ts";
import { outcomeOf, type Writer } from "../wire/writer.ts";

/** Creates the Pod in a dry run, under the name of the one that it is to replace. */
export async function checkPod(writer: Writer, address: Address, template: JsonObject): Promise<Outcome> {
  const metadata = { ...objectAt(template, "metadata"), namespace: address.namespace, name: address.name };
  const reply = await writer.rehearsing().create(address, { apiVersion: "v1", kind: "Pod", ...template, metadata });
  // The server looks at the name only after admission. Without leave to create Pods there is nothing to learn.
  if (reply.status === 409 || /cannot create resource "pods"/.test(reply.message)) return DONE;
  const quota = /exceeded quota: .*requested: (\S+), used: (\S+), limited: (\S+)/.exec(reply.message);
  if (!quota) return outcomeOf(reply);
  const [requested, used, limited] = quota.slice(1).map(amountsIn);
  const old = (await writer.get(address)).body;
  const over = [...(requested ?? [])].find(([name, amount]) => {
    const freed = amountOf(old, name) ?? amount;
    return (used?.get(name) ?? 0n) - freed + amount > (limited?.get(name) ?? 0n);
  });
  // What is used changes from one attempt to the next, and status is committed whenever it changes.
  return over ? { status: "refused", output: reply.message.replace(/, used: \S+/, ",") } : DONE;
}

/** Reads `limits.cpu=2,pods=1`. */
function amountsIn(text: string): ReadonlyMap<string, bigint> {
  const pairs = text.split(",").map((pair) => pair.split("="));
  return new Map(pairs.map(([name = "", amount]) => [name, parseQuantity(amount) ?? 0n]));
}

/** What a Pod's containers count towards a quota of CPU or memory. Of anything else, its successor counts as much. */
function amountOf(pod: JsonObject, name: string): bigint | undefined {
  const [, side = "requests", resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(name) ?? [];
  if (resource === undefined) return undefined;
  const amount = (container: JsonObject): bigint =>
    parseQuantity(stringAt(container, "resources", side, resource)) ?? 0n;
  const inits = objectsAt(pod, "spec", "initContainers");
  const lasting = [...objectsAt(pod, "spec", "containers"), ...inits.filter((one) => one.restartPolicy === "Always")];
  const sum = lasting.reduce((total, container) => total + amount(container), 0n);
  return [sum, ...inits.map(amount)].sort((a, b) => Number(b - a))[0];
}
