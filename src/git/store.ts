import { type GitObject, parseCommit, type StoredCommit, targetOf } from "./objects.ts";
import type { Pack } from "./pack.ts";

/** Every addition leaves objects that nothing collects. After this many, it is time to start afresh. */
const MAX_ADDITIONS = 64;
/** Above this size a fresh start is dear, and waits until it would free a third. */
const LARGE_BYTES = 8 * 2 ** 20;

/** Objects in memory. It only grows, by whole packs, so no reader meets half a fetch. */
export class Store {
  readonly packs: Pack[];
  /** How many times commits have been added. */
  additions: number;
  /** The commit that arrived last. A fetch asks only for what that one lacks. */
  latest: string | undefined;

  constructor(packs: Pack[] = [], additions = 0, latest?: string) {
    this.packs = packs;
    this.additions = additions;
    this.latest = latest;
  }

  get bytes(): number {
    return this.packs.reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  get isWorn(): boolean {
    const first = this.packs[0]?.bytes.length ?? 0;
    return this.additions >= MAX_ADDITIONS && (first < LARGE_BYTES || this.bytes > 1.5 * first);
  }

  has(id: string): boolean {
    return this.packs.some(({ index }) => index.has(id));
  }

  read(id: string): GitObject | undefined {
    return this.packs.findLast(({ index }) => index.has(id))?.read(id);
  }

  /** An annotated tag's id gives the commit that it points to. */
  commit(id: string): StoredCommit | undefined {
    const object = this.read(id);
    if (object?.type === "tag") return this.commit(targetOf(object.bytes));
    return object?.type === "commit" ? parseCommit(id, object.bytes) : undefined;
  }

  commitsStarting(abbreviation: string): ReadonlySet<string> {
    const ids = this.packs.flatMap(({ index }) => [...index.keys()].filter((id) => id.startsWith(abbreviation)));
    return new Set(ids.flatMap((id) => this.commit(id)?.id ?? []));
  }
}
