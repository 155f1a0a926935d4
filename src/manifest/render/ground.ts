import type { Findings, Inventory } from "../../api/inventory.ts";
import { digest } from "../../api/json.ts";
import type { Named } from "../../api/names.ts";
import type { Answer, DeclaredRelease, HelmRecord, Question } from "../../api/releases.ts";

/** What charts are rendered against: a cluster, a snapshot with its `findings`, or the model, which has neither. */
export interface Ground {
  inventory(): Promise<Inventory | undefined>;
  lookUp?(question: Question, namespaces: readonly string[]): Promise<Answer>;
  helmRecord?(release: Named): Promise<HelmRecord | { readonly unreadable: string } | undefined>;
  /** By the release's key. */
  findings?(): Promise<Readonly<Record<string, Findings>>>;
  /** Those of the last accepted commit, if that can be read. */
  acceptedReleases?(): Promise<readonly DeclaredRelease[] | undefined>;
}

/** What one load has asked of its ground. Each thing is asked once, and can be asked again to see if it has changed. */
export class Consultation {
  readonly #asked = new Map<string, { readonly answer: Promise<unknown>; changed(): Promise<boolean> }>();
  /** By the release's key: what the snapshot keeps. */
  readonly findings: Record<string, Record<string, Findings[string]>> = {};

  constructor(readonly ground: Ground | undefined) {}

  get isUsed(): boolean {
    return this.ground !== undefined && this.#asked.size > 0;
  }

  /** `telling` is the part of the answer that a render depends on. */
  once<T>(key: string, ask: () => Promise<T>, telling: (answer: T) => unknown = (answer) => answer): Promise<T> {
    const known = this.#asked.get(key);
    // Each key is asked for in one way.
    if (known) return known.answer as Promise<T>;
    const answer = ask();
    const changed = async () => digest(telling(await answer), 32) !== digest(telling(await ask()), 32);
    this.#asked.set(key, { answer, changed });
    return answer;
  }

  inventory(): Promise<Inventory | undefined> {
    const ask = async () => this.ground?.inventory();
    return this.once("inventory", ask, (inventory) => inventory?.releases);
  }

  /** Whether a run has recorded a revision meanwhile, and so may have written what was then looked up. */
  async recordsMoved(): Promise<boolean> {
    return (await this.#asked.get("inventory")?.changed()) ?? false;
  }

  async hasChanged(): Promise<boolean> {
    return (await Promise.all([...this.#asked.values()].map((one) => one.changed()))).includes(true);
  }
}
