import { GitFailure } from "./failure.ts";
import type { Environment } from "./repository.ts";

const MIB = 2 ** 20;
const DEFAULT_LIMIT_MIB = 256;
const MOST_MIB = 4000;
/** Up to this size, pieces are joined at the end. */
const SMALL_BYTES = 4 * MIB;

export const LIMIT_VARIABLE = "PAWL_GIT_MAX_MIB";

/** The most that one answer may hold, in MiB. */
export function limitOf(env: Environment): number {
  const limit = Number(env[LIMIT_VARIABLE] || DEFAULT_LIMIT_MIB);
  if (Number.isInteger(limit) && limit > 0 && limit <= MOST_MIB) return limit;
  throw new GitFailure("unsupported", `${LIMIT_VARIABLE} must be a whole number of MiB, from 1 to ${MOST_MIB}`);
}

/** An answer that arrives in pieces, in little more memory than its size. */
export class Download {
  readonly #limit: number;
  #pieces: Buffer[] = [];
  #large: Buffer | undefined;
  #size = 0;

  constructor(env: Environment) {
    this.#limit = limitOf(env) * MIB;
  }

  add(piece: Buffer): void {
    if (this.#size + piece.length > this.#limit) {
      throw new GitFailure("too-large", `the answer is larger than the limit of ${this.#limit / MIB} MiB`);
    }
    if (!this.#large && this.#size > SMALL_BYTES) {
      // Pages that are never written take no memory, so the room is reserved at once and nothing is copied again.
      this.#large = Buffer.allocUnsafeSlow(this.#limit);
      this.#large.set(Buffer.concat(this.#pieces.splice(0)));
    }
    if (this.#large) this.#large.set(piece, this.#size);
    else this.#pieces.push(piece);
    this.#size += piece.length;
  }

  get bytes(): Buffer {
    return this.#large?.subarray(0, this.#size) ?? Buffer.concat(this.#pieces);
  }
}
