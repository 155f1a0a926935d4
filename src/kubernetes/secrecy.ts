import { type Change, copyName } from "../api/action.ts";
import { isSecret } from "../api/bodies/object-body.ts";
import { configReferences } from "../api/bodies/references.ts";
import { HIDDEN, headerValues, Mask } from "../api/bodies/secrecy.ts";
import { secretsIn } from "../api/bodies/spans.ts";
import type { Outcome } from "../api/cluster.ts";
import { type Desired, probesIn } from "../api/desired.ts";
import { type JsonObject, own, sameJson } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import type { ObservedObject } from "../api/objects.ts";
import type { ClusterView, ObservedWorkload } from "../api/observed.ts";
import type { Client } from "./wire/client.ts";
import { namespaceOf, objectPath, SECRETS } from "./wire/resource.ts";

/** A Pod's problem is masked on every pass, and its Secrets are not read that often. */
const REREAD_MS = 10_000;
const WITHHELD = "(not shown, because a Secret that it may quote could not be read)";
/** The server quotes a request in these forms of its own, such as a list of bytes. */
const QUOTATION = /(Invalid value: |got &?value\.|\[\]byte\{)[\s\S]*?(: [a-zA-Z]|$)/g;

export type Hide = (text: string, options?: { readonly short?: boolean }) => string;

/**
 * Masks what the server says of a write, the problems in an observation, and what hooks print. It knows the Secrets of
 * the commit, the live ones under those names, and those that a Workload's revisions read. It forgets none: a Pod may
 * outlive a rotation.
 */
export class Secrecy {
  readonly #client: Client;
  /** By namespace. */
  readonly #masks = new Map<string, Mask>();
  readonly #learned = new WeakSet<object>();
  /** By the Secret's key: the last read, which tells whether it got an answer. */
  readonly #reads = new Map<string, { readonly at: number; readonly answered: Promise<boolean> }>();
  #workloads: ClusterView["workloads"] = {};

  constructor(client: Client) {
    this.#client = client;
  }

  /** Learns from an observation, and masks it. What needs no mask stays the same object, so that memos hold. */
  async observed(desired: Desired, live: Iterable<[string, JsonObject]>, view: ClusterView): Promise<ClusterView> {
    this.#learnCommit(desired);
    for (const [key, object] of live) {
      if (this.#isNew(object)) this.#learn(namespaceOf(object), object, key.startsWith("/Secret/"));
    }
    this.#workloads = view.workloads;
    const troubled = Object.entries(view.workloads).filter(([, workload]) => quotesOthers(workload));
    const workloads = await Promise.all(
      troubled.map(async ([key, one]) => [key, maskWorkload(one, await this.forWorkload(one, REREAD_MS))] as const),
    );
    const objects = Object.entries(view.objects.live)
      .filter(([, object]) => object.health)
      .map(([key, object]) => [key, maskObject(object, this.#inNamespace(key.split("/")[2] ?? ""))] as const);
    const masked = withEntries(view.objects.live, objects);
    return {
      ...view,
      workloads: withEntries(view.workloads, workloads),
      objects: masked === view.objects.live ? view.objects : { ...view.objects, live: masked },
    };
  }

  /** A chart may copy what it has looked up into any object, and those say where once they are applied. */
  lookedUp(objects: readonly JsonObject[]): void {
    // Helm's records are large, and hold nothing that the objects themselves do not.
    for (const object of objects.filter(({ type }) => type !== "helm.sh/release.v1"))
      this.#learn(namespaceOf(object), object, object.kind === "Secret");
  }

  /** Masks what the server said of a write. */
  async answered(change: Change, outcome: Outcome): Promise<Outcome> {
    if (outcome.status === "done") return outcome;
    const namespace =
      "workload" in change ? change.workload.namespace : "object" in change ? change.object.namespace : "";
    const sent = secretIn(change);
    if (sent) this.#maskOf(namespace).learnSecret(sent);
    if (change.type === "ApplyObject") this.#learn(namespace, change.body, false);
    const hide = this.#inNamespace(namespace);
    if (!sent) return { ...outcome, output: hide(outcome.output) };
    const unquoted = outcome.output.replace(QUOTATION, (_, start, end) =>
      start === "Invalid value: " ? `${start}${HIDDEN}${end}` : HIDDEN,
    );
    return { ...outcome, output: hide(unquoted, { short: true }) };
  }

  /** For a text that comes from a Workload's Pods. It reads their Secrets, unless it has within `maxAge`. */
  async forWorkload(workload: Named, maxAge = 0): Promise<Hide> {
    const { record, statefulSet } = own(this.#workloads, keyOf(workload)) ?? {};
    const live = typeof statefulSet === "object" ? [{ template: statefulSet.template, configs: [] }] : [];
    const blueprints = [...Object.values(record?.revisions ?? {}), ...live];
    const names = blueprints.flatMap(({ template, configs }) =>
      configReferences(template)
        .filter(({ kind }) => kind === "Secret")
        .map(({ kind, name }) => {
          const copied = configs.find((config) => config.kind === kind && config.name === name);
          return copied && !statefulSet ? copyName(workload.name, copied) : name;
        }),
    );
    const answered = await Promise.all([...new Set(names)].map((name) => this.#read({ ...workload, name }, maxAge)));
    return answered.includes(false) ? (text) => text && WITHHELD : this.#inNamespace(workload.namespace);
  }

  /** A refusal is an answer: a Workload that reads no Secret of the commit needs no permission on Secrets. */
  #read({ namespace, name }: Named, maxAge: number): Promise<boolean> {
    const last = this.#reads.get(keyOf({ namespace, name }));
    if (last && performance.now() - last.at < maxAge) return last.answered;
    const path = objectPath({ resource: SECRETS, namespace, name });
    const answered = this.#client.request({ method: "GET", path, urgent: true }).then(
      (reply) => {
        if (reply.ok) this.#learn(namespace, reply.body, true);
        return reply.ok || reply.status === 403 || reply.status === 404;
      },
      () => false,
    );
    this.#reads.set(keyOf({ namespace, name }), { at: performance.now(), answered });
    return answered;
  }

  #learnCommit({ objects, workloads, operations }: Desired): void {
    if (!this.#isNew(objects)) return;
    for (const object of objects) {
      this.#learn(object.namespace, object.body, isSecret(object));
      for (const value of object.secrets?.() ?? []) this.#maskOf(object.namespace).learn(value);
    }
    for (const { namespace, ...sender } of [...workloads, ...operations]) {
      const probes = probesIn("hooks" in sender ? sender.hooks : sender.request);
      for (const value of probes.flatMap(({ handler }) => headerValues(handler))) this.#maskOf(namespace).learn(value);
    }
  }

  /** An object of any kind may hold values that were decrypted or generated for it. */
  #learn(namespace: string, body: JsonObject, secret: boolean): void {
    if (secret) this.#maskOf(namespace).learnSecret(body);
    for (const value of secretsIn(body)) this.#maskOf(namespace).learn(value);
  }

  #isNew(source: object): boolean {
    return !this.#learned.has(source) && Boolean(this.#learned.add(source));
  }

  #maskOf(namespace: string): Mask {
    const mask = this.#masks.get(namespace) ?? new Mask();
    this.#masks.set(namespace, mask);
    return mask;
  }

  /** An object outside any namespace may refer to a Secret in any. */
  #inNamespace(namespace: string): Hide {
    const masks = namespace === "" ? [...this.#masks.values()] : [this.#maskOf(namespace)];
    return (text, options) => masks.reduce((hidden, mask) => mask.hide(hidden, options), text);
  }
}

/** The values that a change to a Secret sends; undefined for any other change. */
function secretIn(change: Change): JsonObject | undefined {
  if (change.type === "CreateCopy") return change.config.kind === "Secret" ? change.content : undefined;
  if (!("object" in change) || !isSecret(change.object)) return undefined;
  return "body" in change ? change.body : {};
}

/** A problem is one of Kubernetes' own reasons, and after a colon whatever the kubelet, a runtime or a driver said. */
function quotesOthers({ pods, sets, claims, statefulSet }: ObservedWorkload): boolean {
  const quotes = ({ problem }: { readonly problem?: string }) => problem?.includes(": ");
  const shared = typeof statefulSet === "object" ? [statefulSet] : [];
  return [pods, sets, claims, shared].some((parts) => Object.values<{ readonly problem?: string }>(parts).some(quotes));
}

function maskWorkload(workload: ObservedWorkload, hide: Hide): ObservedWorkload {
  const mask = <Part extends { readonly problem?: string }>(parts: Readonly<Record<string, Part>>) => {
    const entries = Object.entries(parts).map(([name, part]) => {
      const problem = part.problem?.replace(/(?<=: ).*/s, (quoted) => hide(quoted));
      return [name, problem === part.problem ? part : { ...part, problem }] as const;
    });
    return withEntries(parts, entries);
  };
  const { statefulSet } = workload;
  const shared = typeof statefulSet === "object" && mask({ statefulSet });
  const masked = {
    ...workload,
    ...shared,
    pods: mask(workload.pods),
    sets: mask(workload.sets),
    claims: mask(workload.claims),
  };
  return sameJson(masked, workload) ? workload : masked;
}

function maskObject(object: ObservedObject, hide: Hide): ObservedObject {
  const message = object.health && hide(object.health.message);
  if (!object.health || message === undefined || message === object.health.message) return object;
  return { ...object, health: { ...object.health, message } };
}

function withEntries<T>(
  map: Readonly<Record<string, T>>,
  entries: readonly (readonly [string, T])[],
): Readonly<Record<string, T>> {
  return entries.every(([key, value]) => map[key] === value) ? map : { ...map, ...Object.fromEntries(entries) };
}
