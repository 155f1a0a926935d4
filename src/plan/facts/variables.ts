import type { Handler, Probe } from "../../api/desired.ts";
import { hostName, type Named } from "../../api/names.ts";
import type { InstanceRecord, WorkloadRecord } from "../../api/record.ts";
import { isMember } from "../record/life.ts";
import type { Declared } from "./facts.ts";

export type Variables = (name: string) => string | undefined;

/** Half of what Linux allows one variable. Each instance holds the list, so its cost grows with the square. */
export const MAX_PEERS_BYTES = 65_536;

/** The variables that follow from the record alone. */
export function identityVariables(id: Named, record: WorkloadRecord, instance: InstanceRecord): Variables {
  const values = new Map([
    ["PAWL_WORKLOAD", id.name],
    ["PAWL_NAMESPACE", id.namespace],
    ["PAWL_INSTANCE", instance.name],
    ["PAWL_HOST", hostName(instance.name, id.namespace, record.statefulSet?.service)],
    ["PAWL_ORDINAL", String(instance.ordinal)],
    ["PAWL_POOL", instance.pool],
    ["PAWL_BOOTSTRAP", instance.bootstrap],
    ["PAWL_REPLACES", instance.replaces ?? ""],
    ["PAWL_MEMBER_ID", instance.memberId ?? ""],
  ]);
  return (name) => values.get(name);
}

/** A name that is not pawl's stays as it is, so that `$(date)` in a script reaches its shell. */
function expand(text: string, variables: Variables): string {
  return text.replace(/\$\((PAWL_\w+)\)/g, (whole, name: string) => variables(name) ?? whole);
}

/** The probe with every variable in its handler and its `output` filled in. Values stay text in a URL or a pattern. */
export function expandProbe(probe: Probe, variables: Variables): Probe {
  const literally: Variables = (name) => variables(name)?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return {
    ...probe,
    handler: expandHandler(probe.handler, variables),
    output: probe.output && expand(probe.output, literally),
  };
}

function expandHandler(handler: Handler, variables: Variables): Handler {
  if (handler.type === "exec") return { ...handler, command: handler.command.map((word) => expand(word, variables)) };
  if (handler.type !== "http") return handler;
  const inUrl: Variables = (name) => {
    const value = variables(name);
    return value && encodeURIComponent(value);
  };
  const headers = Object.entries(handler.headers ?? {}).map(([name, value]) => [name, expand(value, variables)]);
  return {
    ...handler,
    path: expand(handler.path, inUrl),
    headers: handler.headers && Object.fromEntries(headers),
    body: handler.body && expand(handler.body, variables),
  };
}

/** The members, the founders that have yet to start, and `self`. */
export function peersOf(
  { record, workload, id }: Pick<Declared, "workload" | "id"> & { readonly record: WorkloadRecord },
  self: InstanceRecord,
): string {
  return record.instances
    .filter((one) => one === self || isMember(one) || (one.state === "active" && one.bootstrap === "new"))
    .map((one) => expand(workload.peerFormat, identityVariables(id, record, one)))
    .join(",");
}

export function bounded(peers: string): string {
  return peers.length > MAX_PEERS_BYTES ? "" : peers;
}

const OF_CANDIDATE = new Map([
  ["PAWL_CANDIDATE", "PAWL_INSTANCE"],
  ["PAWL_CANDIDATE_ID", "PAWL_MEMBER_ID"],
  ["PAWL_CANDIDATE_HOST", "PAWL_HOST"],
]);

export function hookVariables(
  facts: Declared,
  subject: InstanceRecord,
  candidate: InstanceRecord | undefined,
): Variables {
  const identity = identityVariables(facts.id, facts.record, subject);
  return (name) => {
    if (name === "PAWL_PEERS") return bounded(peersOf(facts, subject));
    const asked = OF_CANDIDATE.get(name);
    if (!asked) return identity(name);
    return candidate ? identityVariables(facts.id, facts.record, candidate)(asked) : "";
  };
}
