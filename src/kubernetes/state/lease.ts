import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { annotationOf } from "../../api/bodies/object-body.ts";
import type { Lease } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { type JsonObject, numberAt, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import type { Session } from "../session.ts";
import type { Reply } from "../wire/client.ts";
import { type Address, LEASES, timeAt, versionOf } from "../wire/resource.ts";
import { Writer } from "../wire/writer.ts";
import { createState, stateFailure } from "./namespace.ts";

/** Tells one tenure from another, even under the same holder's name. */
const TENURE = "pawl.dev/tenure";
const DEFAULT_SECONDS = 15;
/** The part of the duration for which a renewal is relied on. The rest lets a last write land before anyone takes over. */
const TRUSTED_SHARE = 2 / 3;
const RENEWALS_PER_DURATION = 5;
const ACQUIRE_ATTEMPTS = 5;

function leaseSeconds(): number {
  const text = process.env.PAWL_LEASE_SECONDS;
  if (!text) return DEFAULT_SECONDS;
  if (/^[1-9]\d{0,3}$/.test(text)) return Number(text);
  throw new Failure(`PAWL_LEASE_SECONDS is "${text}". It should be a whole number of seconds from 1 to 9999.`);
}

/** Competes for the Lease of one `--name`. */
export class Election {
  readonly #writer: Writer;
  readonly #address: Address;
  readonly #source: string;
  readonly #seconds = leaseSeconds();
  #sighting: { readonly version: string; readonly at: number } | undefined;

  constructor({ client, cache, source, stateNamespace }: Session) {
    this.#writer = new Writer(client, cache, { urgent: true, timeoutMs: Math.max(5_000, (this.#seconds * 1000) / 3) });
    this.#address = { resource: LEASES, namespace: stateNamespace, name: `pawl-${source}` };
    this.#source = source;
  }

  async acquire(holder: string): Promise<Tenure | { readonly heldBy: string }> {
    const token = randomUUID();
    for (let attempt = 1; ; attempt++) {
      const found = await this.#writer.get(this.#address);
      if (!found.ok && found.status !== 404) throw stateFailure("read", this.#address, found);
      const heldBy = stringAt(found.body, "spec", "holderIdentity");
      // The token is there if an earlier attempt landed and its answer did not.
      if (heldBy && annotationOf(found.body, TENURE) !== token && !this.#hasLapsed(found)) return { heldBy };
      const askedAt = new Instant();
      const body = this.#claim(found.ok ? found.body : {}, holder, token);
      const reply = await (found.ok
        ? this.#writer.replace(this.#address, body)
        : createState(this.#writer, this.#address, body));
      if (reply.ok) return new Tenure(this.#writer, this.#address, reply.body, askedAt);
      if (reply.status !== 409 || attempt === ACQUIRE_ATTEMPTS) throw stateFailure("take", this.#address, reply);
    }
  }

  /** Judged by our own stopwatch, or by the server's clock alone. The holder's clock and ours may disagree. */
  #hasLapsed({ body, date }: Reply): boolean {
    const duration = (numberAt(body, "spec", "leaseDurationSeconds") ?? DEFAULT_SECONDS) * 1000;
    if (this.#sighting?.version !== versionOf(body))
      this.#sighting = { version: versionOf(body), at: performance.now() };
    if (performance.now() - this.#sighting.at > duration) return true;
    // Both of the server's times are rounded down to a second, hence the strict comparison.
    const writes = objectsAt(body, "metadata", "managedFields").flatMap((entry) => timeAt(entry, "time") ?? []);
    return date !== undefined && writes.length > 0 && date - Math.max(...writes) > duration;
  }

  #claim(found: JsonObject, holder: string, token: string): JsonObject {
    const { namespace, name } = this.#address;
    return {
      apiVersion: LEASES.apiVersion,
      kind: LEASES.kind,
      metadata: {
        namespace,
        name,
        resourceVersion: versionOf(found) || undefined,
        labels: { [LABELS.source]: this.#source },
        annotations: { [TENURE]: token },
      },
      spec: {
        holderIdentity: holder || "pawl",
        leaseDurationSeconds: this.#seconds,
        acquireTime: microTime(),
        renewTime: microTime(),
        leaseTransitions: (numberAt(found, "spec", "leaseTransitions") ?? -1) + 1,
      },
    };
  }
}

/** One unbroken holding of the Lease, renewed in the background. */
export class Tenure implements Lease {
  readonly #writer: Writer;
  readonly #address: Address;
  readonly #duration: number;
  readonly #token: string | undefined;
  readonly #lost = new AbortController();
  readonly #ended = new AbortController();
  #lease: JsonObject;
  #renewedAt: Instant;
  #renewal: Promise<void> | undefined;
  #release: Promise<void> | undefined;

  constructor(writer: Writer, address: Address, lease: JsonObject, renewedAt: Instant) {
    this.#writer = writer;
    this.#address = address;
    this.#lease = lease;
    this.#renewedAt = renewedAt;
    this.#token = annotationOf(lease, TENURE);
    this.#duration = (numberAt(lease, "spec", "leaseDurationSeconds") ?? DEFAULT_SECONDS) * 1000;
    setMaxListeners(0, this.ended);
    void this.#keep();
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Aborts once the Lease is lost or released. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  /** Throws unless nobody else can hold the Lease now. */
  assertHeld(): void {
    if (this.ended.aborted || this.#isOverdue())
      throw new Failure("pawl no longer holds its Lease, and writes nothing more.");
  }

  /** After a stall of this process, a renewal that succeeds proves that nobody took over meanwhile. */
  async confirm(): Promise<void> {
    // One that was already under way may date from before the stall.
    for (let tries = 0; tries < 2 && !this.ended.aborted && this.#isOverdue(); tries++) await this.#renew();
  }

  release(): Promise<void> {
    this.#release ??= this.#vacate();
    return this.#release;
  }

  async #vacate(): Promise<void> {
    if (this.ended.aborted) return;
    this.#ended.abort();
    await this.#renewal;
    // If this fails, the Lease lapses by itself.
    await this.#swap({ holderIdentity: undefined }).catch(() => {});
  }

  #isOverdue(): boolean {
    return this.#renewedAt.elapsed() > this.#duration * TRUSTED_SHARE;
  }

  async #keep(): Promise<void> {
    while (!this.ended.aborted) {
      await sleep(this.#duration / RENEWALS_PER_DURATION, undefined, { signal: this.ended, ref: false }).catch(
        () => {},
      );
      if (!this.ended.aborted) await this.#renew();
    }
  }

  #renew(): Promise<void> {
    this.#renewal ??= this.#attemptRenewal().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #attemptRenewal(): Promise<void> {
    const askedAt = new Instant();
    const result = await this.#swap({ renewTime: microTime() }).catch(() => "unknown");
    if (result === "written") this.#renewedAt = askedAt;
    else if (result === "taken") this.#lose("another process has taken it, or it was deleted");
    else if (this.#isOverdue()) this.#lose("it could not be renewed in time");
  }

  async #swap(spec: JsonObject): Promise<"written" | "taken" | "unknown"> {
    for (let attempt = 0; attempt < 2; attempt++) {
      const body = { ...this.#lease, spec: { ...objectAt(this.#lease, "spec"), ...spec } };
      const written = await this.#writer.replace(this.#address, body);
      const current = written.status === 409 ? await this.#writer.get(this.#address) : written;
      if (!current.ok) return current.status === 404 ? "taken" : "unknown";
      if (!this.#isOurs(current.body) && !written.ok) return "taken";
      this.#lease = current.body;
      if (written.ok) return "written";
    }
    return "unknown";
  }

  #isOurs(lease: JsonObject): boolean {
    const holder = stringAt(this.#lease, "spec", "holderIdentity");
    return annotationOf(lease, TENURE) === this.#token && stringAt(lease, "spec", "holderIdentity") === holder;
  }

  #lose(why: string): void {
    if (this.ended.aborted) return;
    this.#ended.abort();
    this.#lost.abort(new Failure(`pawl lost the Lease ${this.#address.namespace}/${this.#address.name}: ${why}.`));
  }
}

/** The monotonic clock stands still while the machine sleeps, and the wall clock can be set back: neither alone will do. */
class Instant {
  readonly #monotonic = performance.now();
  readonly #wall = Date.now();

  elapsed(): number {
    return Math.max(performance.now() - this.#monotonic, Date.now() - this.#wall);
  }
}

function microTime(): string {
  return new Date().toISOString().replace("Z", "000Z");
}
