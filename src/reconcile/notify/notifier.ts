import type { Step } from "../../api/action.ts";
import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { isList, parseJson, sameJson } from "../../api/json.ts";
import { codeOf } from "../../git/failure.ts";
import { createSender } from "../../git/index.ts";
import { formatJson, type Status } from "../../status/index.ts";
import { sleep } from "../cluster/wakeup.ts";
import type { Listener } from "../events.ts";
import type { Settings } from "../settings.ts";
import { type Notification, notificationOf } from "./message.ts";
import { newsOf, type Told } from "./news.ts";

/** Steps within this time share a notification. */
const GATHER_TIME = 3000;
const RETRY_TIME = 30_000;
const ANSWER_TIME = 10_000;
/** Past these, the oldest undelivered notification is dropped. */
const MOST_PENDING = 50;
const LONGEST_PENDING = 86_400_000;

/** It is kept in the cluster, so that a stall is told once although git is down or refuses the status. */
interface Memory extends Told {
  /** Receivers go by their place in the list, since even a digest of a URL would let a reader test guesses at it. */
  readonly pending: readonly { readonly notification: Notification; readonly to: readonly number[] }[];
}

const NOTHING_TOLD: Memory = { states: [], pending: [] };

function memoryIn(text: string): Memory | undefined {
  try {
    const memory = parseJson(text) as Memory;
    const isWhole =
      memory.states.every(({ key }) => key) &&
      memory.pending.every(({ notification, to }) => notification.at && isList(to));
    return isWhole ? memory : undefined;
  } catch {
    return undefined;
  }
}

interface Parts {
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly listener: Listener;
  readonly status: () => Status | undefined;
  /** Resolves once the stalls in the status have their explanations. */
  readonly explained: () => Promise<unknown>;
}

/** Posts each change of state to the `--notify-url`s. Only the holder of the Lease does, and no pass waits for it. */
export class Notifier {
  readonly #parts: Parts;
  readonly #urls: readonly URL[];
  #memory = NOTHING_TOLD;
  #saved: Memory = this.#memory;
  #steps: Step[] = [];
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();
  /** Aborts when the Lease is given up. A delivery outlasts the passes, so that its success is still recorded. */
  #term = new AbortController();
  /** By receiver. */
  readonly #deliveries = new Map<number, Promise<void>>();
  readonly #failedAt = new Map<number, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#urls = (parts.settings.notifyUrl ?? []).map((text, index) => {
      if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
      throw new Failure(`Notification URL number ${index + 1} is not an https:// or http:// URL.`);
    });
  }

  /** Reads what the last holder of the Lease left. */
  async recall(): Promise<void> {
    const text = await this.#parts.cluster.readNotifications();
    const memory = text === undefined ? NOTHING_TOLD : memoryIn(text);
    if (!memory) this.#trouble("What the cluster keeps of past notifications is damaged, so some may be sent again.");
    this.#memory = memory ?? NOTHING_TOLD;
    this.#saved = this.#memory;
  }

  /** Whether a run that has nothing else to do has something to tell. */
  isDue(): boolean {
    const status = this.#parts.status();
    if (this.#memory.pending.length > 0) return true;
    const { rollout, states } = this.#memory;
    return status !== undefined && !sameJson({ rollout, states }, newsOf(this.#memory, status, [], this.#now).told);
  }

  noteStep(step: Step): void {
    this.#steps.push(step);
  }

  tellSoon(over: AbortSignal): void {
    this.#timer ??= setTimeout(async () => {
      await Promise.race([this.#parts.explained(), sleep(ANSWER_TIME, over)]);
      this.#timer = undefined;
      if (over.aborted) return;
      await this.tell();
      if (this.#memory.pending.length > 0) this.tellSoon(over);
    }, GATHER_TIME).unref();
  }

  /** Resolves once every receiver has taken what is pending, or has failed to. */
  async tell(): Promise<void> {
    const stop = this.#term.signal;
    this.#gather();
    // Saved first, so that a run which is killed now leaves the news to the next.
    await this.#save(stop);
    for (const [receiver, url] of this.#urls.entries()) {
      if (this.#deliveries.has(receiver) || Date.now() - (this.#failedAt.get(receiver) ?? 0) < RETRY_TIME) continue;
      const delivery = this.#deliver(receiver, url, stop).finally(() => this.#deliveries.delete(receiver));
      this.#deliveries.set(receiver, delivery);
    }
    await Promise.all(this.#deliveries.values());
  }

  /** Begins nothing more until it is next asked to tell. */
  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#term.abort();
    this.#term = new AbortController();
  }

  get #now(): number {
    return this.#parts.cluster.now();
  }

  #gather(): void {
    const status = this.#parts.status();
    if (!status) return;
    const { told, news } = newsOf(this.#memory, status, this.#steps.splice(0), this.#now);
    const everyone = [...this.#urls.keys()];
    const all = [
      ...this.#memory.pending,
      ...news.map((one) => ({ notification: notificationOf(one, status, this.#now), to: everyone })),
    ];
    const wanted = all.filter(({ to }) => to.some((receiver) => receiver < everyone.length));
    const pending = wanted
      .filter(({ notification }) => this.#now - Date.parse(notification.at) < LONGEST_PENDING)
      .slice(-MOST_PENDING);
    if (pending.length < wanted.length)
      this.#trouble(`${wanted.length - pending.length} undelivered notifications were given up.`);
    this.#memory = { ...told, pending };
  }

  /** In order, so that nobody hears of an end before its beginning. */
  async #deliver(receiver: number, url: URL, stop: AbortSignal): Promise<void> {
    for (;;) {
      const next = this.#memory.pending.find(({ to }) => to.includes(receiver))?.notification;
      if (!next || stop.aborted) return;
      const failure = await this.#post(url, next);
      if (failure !== undefined) {
        this.#failedAt.set(receiver, Date.now());
        return this.#trouble(`Notification URL number ${receiver + 1} ${failure}. pawl tries again later.`);
      }
      const pending = this.#memory.pending.map(({ notification, to }) => {
        return { notification, to: notification === next ? to.filter((one) => one !== receiver) : to };
      });
      this.#memory = { ...this.#memory, pending: pending.filter(({ to }) => to.length > 0) };
      await this.#save(stop);
    }
  }

  /** Why it was not taken. That quotes neither the error nor the answer, either of which may hold the URL. */
  async #post(url: URL, notification: Notification): Promise<string | undefined> {
    const late = AbortSignal.timeout(ANSWER_TIME);
    const headers = { "content-type": "application/json", "user-agent": "pawl", connection: "close" };
    try {
      const send = createSender(this.#parts.settings.env ?? process.env, late);
      const { status } = await send({ method: "POST", url, headers, body: formatJson(notification) });
      return status >= 200 && status < 300 ? undefined : `answered HTTP ${status}`;
    } catch (error) {
      return late.aborted ? "did not answer in time" : `cannot be reached (${codeOf(error) ?? "no connection"})`;
    }
  }

  #save(stop: AbortSignal): Promise<unknown> {
    this.#saving = this.#saving.then(async () => {
      const memory = this.#memory;
      if (stop.aborted || sameJson(memory, this.#saved)) return;
      try {
        await this.#parts.cluster.writeNotifications(formatJson(memory, 0));
        this.#saved = memory;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        this.#trouble(`A notification may be sent twice: ${error.message}`);
      }
    });
    return this.#saving;
  }

  #trouble(message: string): void {
    this.#parts.listener({ type: "trouble", part: "notify", message });
  }
}
