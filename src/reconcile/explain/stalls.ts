import { keyOf } from "../../api/names.ts";
import { describeObject } from "../../api/objects.ts";
import type { Standing } from "../../api/plan.ts";
import type { Cause, Help, Stall, Status } from "../../status/index.ts";
import { stallTitle } from "../../status/stalls.ts";
import type { Source } from "../commits/source.ts";
import { Blame } from "./blame.ts";

/** The status as it stands, and as the branch has it. */
interface Journal {
  current(): { readonly status: Status } | undefined;
  readonly published: Status | undefined;
}

/** Works out what git and the manual say of each stall. It does so beside the passes, which never wait for git. */
export class StallExplainer {
  /** These fill as the work goes on. */
  readonly causes = new Map<string, Cause>();
  readonly help = new Map<string, Help>();
  readonly #source: Source;
  readonly #journal: Journal;
  readonly #explained: (stalls: readonly Stall[]) => Promise<unknown>;
  #situation = "";
  /** Each as its commit and its title. */
  #known: ReadonlySet<string> = new Set();
  #work: Promise<unknown> = Promise.resolve();

  /** `explained` is given the stalls that no run has explained before. */
  constructor(source: Source, journal: Journal, explained: (stalls: readonly Stall[]) => Promise<unknown>) {
    this.#source = source;
    this.#journal = journal;
    this.#explained = explained;
  }

  /** Resolves once all that has been begun is done. */
  get done(): Promise<unknown> {
    return this.#work;
  }

  /** For each pass, once the journal has it. */
  note(commit: string, standing: Standing): void {
    const situation = standing.phase === "Stalled" ? [commit, ...stalledIn(standing)].join("\n") : "";
    if (situation === this.#situation) return;
    this.#situation = situation;
    const stalls = (situation && this.#journal.current()?.status.stalls) || [];
    const before = this.#known;
    this.#known = new Set(stalls.map((stall) => `${commit} ${stallTitle(stall)}`));
    const published = this.#journal.published;
    const told = new Set(
      published?.commit === commit ? published.stalls?.filter(({ help }) => help).map(stallTitle) : [],
    );
    const fresh = stalls.filter(
      (stall) => !before.has(`${commit} ${stallTitle(stall)}`) && !told.has(stallTitle(stall)),
    );
    for (const stall of fresh) this.causes.delete(stallTitle(stall));
    if (fresh.length > 0) this.#work = this.#work.then(() => this.#explain(fresh, commit));
  }

  async #explain(stalls: readonly Stall[], commit: string): Promise<void> {
    const blame = new Blame(this.#source);
    for (const stall of stalls) {
      const { kind, namespace = "", name = "", lastGood } = stall;
      if (kind === undefined || lastGood === undefined) continue;
      const cause = await blame.causeOf({ kind, namespace, name }, lastGood, commit);
      if (cause) this.causes.set(stallTitle(stall), cause);
    }
    for (const [code, help] of (await import("./manual.ts")).helpByCode()) this.help.set(code, help);
    const titles = new Set(stalls.map(stallTitle));
    await this.#explained(this.#journal.current()?.status.stalls?.filter((one) => titles.has(stallTitle(one))) ?? []);
  }
}

function stalledIn({ workloads, objects, waits }: Standing): readonly string[] {
  return [
    ...workloads.filter(({ phase }) => phase === "Stalled").map(keyOf),
    ...objects.filter(({ phase }) => phase === "Stalled").map(describeObject),
    ...waits.filter(({ kind }) => kind === "blocked").map(({ code }) => code),
  ];
}
