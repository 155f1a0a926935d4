import type { Status } from "../../status/index.ts";
import type { Listener } from "../events.ts";

/** A reconciler's status, worked out again only when it has had news and someone asks. */
export class LiveStatus {
  readonly #current: () => Status | undefined;
  #status: Status | undefined;
  #stale = true;

  constructor(current: () => Status | undefined) {
    this.#current = current;
  }

  readonly listener: Listener = () => {
    this.#stale = true;
  };

  get status(): Status | undefined {
    if (this.#stale) this.#status = this.#current() ?? this.#status;
    this.#stale = false;
    return this.#status;
  }
}
