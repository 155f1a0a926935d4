/** Of what a hook prints, so much is kept for its `output` expression. */
const MAX_OUTPUT_BYTES = 64 * 1024;

/** The start of a stream. The rest is read and dropped, so that a talkative hook still runs to its end. */
export class BoundedOutput {
  readonly #chunks: Buffer[] = [];
  #room = MAX_OUTPUT_BYTES;

  add(chunk: Buffer): void {
    if (this.#room > 0) this.#chunks.push(chunk.subarray(0, this.#room));
    this.#room -= chunk.length;
  }

  get text(): string {
    return Buffer.concat(this.#chunks).toString("utf8");
  }
}

export interface HookResult {
  /** Why it did not succeed; absent if it did. */
  readonly ending?: string;
  readonly printed: string;
  /** It cannot be run in this Pod at all. */
  readonly impossible?: true;
  /** The fault lay on the way to the Pod. */
  readonly unheard?: true;
}
