import mergeLines from "diff3";
import { GitFailure } from "./failure.ts";
import { ancestry, cutTime, DEPTHS } from "./history.ts";
import type { Mirror } from "./mirror.ts";
import { type Child, encodeTree, type Folder, type GitObject, idOf, MODES, parseTree, typeOf } from "./objects.ts";
import type { Tree } from "./repository.ts";
import type { Store } from "./store.ts";
import { type Objects, openTree } from "./tree.ts";

/** Only folders and files that both sides have changed are fetched and compared. */
export async function mergeTree(mirror: Mirror, base: string, head: string): Promise<Tree> {
  // The second may start the mirror afresh, without the first.
  await mirror.require(base);
  const [theirs, ours] = [await mirror.require(head), await mirror.require(base)];
  let found = forkPoints(mirror.store, ours.id, theirs.id);
  for (const depth of DEPTHS) {
    if (found.isCertain) break;
    await mirror.deepen(ours.id, depth);
    await mirror.deepen(theirs.id, depth);
    found = forkPoints(mirror.store, ours.id, theirs.id);
  }
  const cannot = `cannot merge ${head.slice(0, 7)} into ${base.slice(0, 7)}`;
  const [point, other] = found.points;
  if (point === undefined) {
    throw new GitFailure("conflict", `${cannot}: they share no history, or this shallow clone lacks it`);
  }
  if (other !== undefined) {
    throw new GitFailure("conflict", `${cannot} without git's help: merge or rebase the branch first`);
  }

  const fork = await mirror.require(point);
  const merger = new Merger(mirror.objectsOf(ours.id, theirs.id, fork.id));
  const [from, left, right] = [fork, ours, theirs].map(({ tree }) => ({ mode: MODES.folder, id: tree }));
  const root = await merger.merge("", from, left, right);
  if (merger.conflicts.length > 0) {
    const files = merger.conflicts.sort().join(", ");
    throw new GitFailure("conflict", `${cannot}: both changed ${files}; merge or rebase the branch first`);
  }
  return openTree(merger, root?.id ?? merger.add(encodeTree(new Map())), `the merge of ${head.slice(0, 7)}`);
}

/** The latest commits that both descend from. More history may show a later one, unless it was cut before these. */
function forkPoints(store: Store, base: string, head: string): { points: string[]; isCertain: boolean } {
  const ours = ancestry(store, base);
  const theirs = ancestry(store, head, (id) => ours.commits.has(id));
  const reached = new Set([head, ...[...theirs.commits.values()].flatMap(({ parents }) => parents)]);
  const shared = [...reached].flatMap((id) => ours.commits.get(id) ?? []);
  const older = new Set<string>();
  for (const parent of shared.length > 1 ? shared.flatMap(({ parents }) => parents) : []) {
    for (const id of ancestry(store, parent, (each) => older.has(each)).commits.keys()) older.add(id);
  }
  const latest = shared.filter(({ id }) => !older.has(id));
  const cutAt = Math.max(cutTime(ours), cutTime(theirs));
  const isWhole = cutAt === Number.NEGATIVE_INFINITY;
  return {
    points: latest.map(({ id }) => id),
    isCertain:
      isWhole || (latest.length === 1 && latest.every(({ time }) => theirs.missing.size === 0 || time > cutAt)),
  };
}

type Side = Child | undefined;

/** The objects of three commits, and those that merging them makes, which are stored nowhere. */
class Merger implements Objects {
  readonly conflicts: string[] = [];
  readonly #fetched: Objects;
  readonly #made = new Map<string, GitObject>();

  constructor(fetched: Objects) {
    this.#fetched = fetched;
  }

  fetch(ids: readonly string[]): Promise<void> {
    return this.#fetched.fetch(ids.filter((id) => !this.#made.has(id)));
  }

  async read(id: string): Promise<GitObject> {
    return this.#made.get(id) ?? this.#fetched.read(id);
  }

  async folder(id: string): Promise<Folder> {
    const made = this.#made.get(id);
    return made ? parseTree(made.bytes) : this.#fetched.folder(id);
  }

  add(object: GitObject): string {
    const id = idOf(object);
    this.#made.set(id, object);
    return id;
  }

  async merge(path: string, base: Side, ours: Side, theirs: Side): Promise<Side> {
    if (same(ours, theirs) || same(base, theirs)) return ours;
    if (same(base, ours)) return theirs;
    const only = (type: string, side: Side) => (side && typeOf(side) === type ? side : undefined);
    if ([ours, theirs].every((side) => !side || only("folder", side)) && (only("folder", base) || (ours && theirs))) {
      return this.#mergeFolders(path, [only("folder", base), ours, theirs]);
    }
    const [left, right] = [only("file", ours), only("file", theirs)];
    const merged = left && right && (await this.#mergeFiles(only("file", base), left, right));
    if (!merged) this.conflicts.push(path);
    return merged;
  }

  async #mergeFolders(path: string, sides: readonly Side[]): Promise<Side> {
    const folders = await Promise.all(
      sides.map(async (side): Promise<Folder> => (side ? this.folder(side.id) : new Map())),
    );
    const merged = new Map<string, Child>();
    await Promise.all(
      [...new Set(folders.flatMap((folder) => [...folder.keys()]))].map(async (name) => {
        const [base, ours, theirs] = folders.map((folder) => folder.get(name));
        const child = await this.merge(path === "" ? name : `${path}/${name}`, base, ours, theirs);
        if (child) merged.set(name, child);
      }),
    );
    return merged.size === 0 ? undefined : { mode: MODES.folder, id: this.add(encodeTree(merged)) };
  }

  /** Undefined on a conflict. */
  async #mergeFiles(base: Side, ours: Child, theirs: Child): Promise<Side> {
    const mode = ours.mode === base?.mode ? theirs.mode : ours.mode;
    if (ours.id === theirs.id || theirs.id === base?.id) return { mode, id: ours.id };
    if (ours.id === base?.id) return { mode, id: theirs.id };
    // As Latin-1, any bytes come back as they were.
    const textOf = async (side: Side) => (side ? (await this.read(side.id)).bytes.toString("latin1") : "");
    const texts = await Promise.all([ours, base, theirs].map(textOf));
    // Git merges no binary file either.
    if (texts.some((text) => text.includes("\0"))) return undefined;
    const [left = [], from = [], right = []] = texts.map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
    const regions = mergeLines(left, from, right);
    if (regions.some(({ ok }) => !ok)) return undefined;
    const bytes = Buffer.from(regions.flatMap(({ ok }) => ok).join(""), "latin1");
    return { mode, id: this.add({ type: "blob", bytes }) };
  }
}

function same(left: Side, right: Side): boolean {
  return left?.id === right?.id && left?.mode === right?.mode;
}
