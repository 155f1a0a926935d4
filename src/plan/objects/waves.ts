import { rollsOut } from "../../api/bodies/rollouts.ts";
import type { Workload } from "../../api/desired.ts";
import type { HookPhase, JobRun } from "../../api/inventory.ts";
import { compareText, own, type StringMap, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { ANNOTATIONS, keyOf } from "../../api/names.ts";
import { type DeclaredObject, namespaceKey } from "../../api/objects.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import type { WaveHold } from "./context.ts";
import type { Draft } from "./draft.ts";
import { phasesLeft } from "./hooks.ts";
import { runsToEnd } from "./jobs.ts";
import { rivalOf } from "./rivals.ts";

/** A hook's phase, the wave or weight, and the turn among Helm's hook Jobs of that weight. */
type Rank = readonly [phase: HookPhase, wave: number, turn: number];

/** When something is applied: among all, and then among the objects of its Chart. */
interface Place {
  readonly outer: Rank;
  readonly inner: Rank;
  readonly release?: string;
}

export type Placed = { readonly place: Place } & (
  | { readonly item: Listed; readonly workload?: undefined; readonly heals?: true }
  | { readonly workload: Workload; readonly item?: undefined }
);

const FIRST: Rank = [0, 0, 0];
const ORDINARY: Place = { outer: FIRST, inner: FIRST };

function compareRanks(left: Rank, right: Rank): number {
  return left[0] - right[0] || left[1] - right[1] || left[2] - right[2];
}

function comparePlaces(left: Place, right: Place): number {
  return compareRanks(left.outer, right.outer) || compareRanks(left.inner, right.inner);
}

/** Whether `right` waits for `left`. The order within a Chart holds nothing outside it. */
function precedes(left: Place, right: Place): boolean {
  const sameChart = left.release !== undefined && left.release === right.release;
  return (compareRanks(left.outer, right.outer) || (sameChart ? compareRanks(left.inner, right.inner) : 0)) < 0;
}

function waveIn(annotations: StringMap): number | undefined {
  const written = own(annotations, ANNOTATIONS.wave) ?? own(annotations, "argocd.argoproj.io/sync-wave");
  return written === undefined ? undefined : Number(written) || 0;
}

/** In a Chart that has a wave, the waves of its objects count only among themselves. */
function plainPlace({ release, wave }: Pick<Workload, "release" | "wave">, annotations: StringMap): Place {
  const written = waveIn(annotations);
  if (written === undefined && release === undefined) return ORDINARY;
  return { release, outer: [0, wave ?? written ?? 0, 0], inner: release === undefined ? FIRST : [0, written ?? 0, 0] };
}

const placeOfObject = memoised((object: DeclaredObject) =>
  plainPlace(object, stringMapAt(object.body, "metadata", "annotations")),
);

export function waveOfObject(object: DeclaredObject): number {
  return placeOfObject(object).outer[1];
}

export function waveOfWorkload(workload: Workload): number {
  return plainPlace(workload, workload.annotations).outer[1];
}

function hookPlace(item: Listed, run: JobRun | undefined, turn: number, members: readonly Place[]): Place {
  const { object, hook } = item;
  const annotations = stringMapAt(object.body, "metadata", "annotations");
  const phases = phasesLeft(hook, run).slice(0, run && 1);
  const phase = phases.includes(-1) ? -1 : phases.includes(1) ? 1 : 0;
  if (phase === 0) return placeOfObject(object);
  const rank: Rank = [phase, waveIn(annotations) ?? hook?.weight ?? 0, turn];
  const { release } = object;
  if (release === undefined) return { outer: rank, inner: FIRST };
  const waves = members.filter((place) => place.release === release).map(({ outer }) => outer[1]);
  const wave = object.wave ?? waves.toSorted((a, b) => phase * (b - a))[0] ?? 0;
  return { release, outer: [0, wave, 0], inner: rank };
}

function declaredPlaces(draft: Draft, { listed, byKey }: Catalogue, runs: ReadonlyMap<string, JobRun>) {
  const places = new Map<Listed, Place>();
  for (const item of listed) {
    if (!item.hook) places.set(item, placeOfObject(item.object));
  }
  const workloads = draft.desired.workloads.map((workload) => {
    const set =
      waveIn(workload.annotations) === undefined ? draft.factsOf(keyOf(workload))?.belongings?.set : undefined;
    const item = byKey.get(set ?? "");
    return { workload, place: (item && places.get(item)) ?? plainPlace(workload, workload.annotations) };
  });
  const hooks = listed.filter(({ hook }) => hook);
  const members = hooks.length > 0 ? [...places.values(), ...workloads.map(({ place }) => place)] : [];
  const serial = hooks.filter(({ hook, object }) => hook?.weight !== undefined && runsToEnd(object));
  serial.sort((a, b) => compareText(a.object.name, b.object.name));
  for (const item of hooks) places.set(item, hookPlace(item, runs.get(item.key), serial.indexOf(item) + 1, members));
  return { places, workloads };
}

/**
 * The objects and Workloads in the order of their waves. What an earlier one needs moves up with it if it does not
 * exist yet; if it does, a Job runs with it as it is, as under Helm.
 */
export function placeAll(draft: Draft, catalogue: Catalogue, runs: ReadonlyMap<string, JobRun>): readonly Placed[] {
  const { places, workloads } = declaredPlaces(draft, catalogue, runs);
  const healers = new Set<Listed>();
  const moveUp = (need: Listed | undefined, place: Place, always: boolean): void => {
    const present = need && places.get(need);
    if (!need || !present || comparePlaces(place, present) >= 0) return;
    if (!always && need.stage > 0 && own(draft.cluster.live, need.key)) return;
    places.set(need, place);
    for (const next of need.needs) moveUp(next, place, false);
  };
  const heal = (item: Listed | undefined): void => {
    if (!item || healers.has(item)) return;
    healers.add(item);
    item.needs.forEach(heal);
  };
  for (const [item, place] of [...places]) {
    for (const need of item.needs) moveUp(need, place, false);
    if (own(draft.cluster.live, item.key)?.health?.phase === "Stalled" && rollsOut(item.object)) heal(item);
  }
  // The engine waits for these too, since they decide whether a Pod is admitted.
  const limits = catalogue.listed.filter(
    ({ object }) => object.kind === "LimitRange" || object.kind === "ResourceQuota",
  );
  for (const { workload, place } of workloads) {
    const facts = draft.factsOf(keyOf(workload));
    const keys = [namespaceKey(workload.namespace), ...(facts?.refers ?? []), ...(facts?.belongings?.needed ?? [])];
    const needs = keys.map((key) => catalogue.byKey.get(key));
    needs.push(...limits.filter(({ object }) => object.namespace === workload.namespace));
    for (const need of needs) moveUp(need, place, true);
    if (facts?.midRollout) needs.forEach(heal);
  }

  // One that takes a port or an address over from another comes after that one.
  const behind = new Set(catalogue.listed.filter((item) => rivalOf(draft, catalogue, item)));
  const objects = [...catalogue.listed.filter((item) => !behind.has(item)), ...behind].map(
    (item): Placed => ({ item, place: places.get(item) ?? ORDINARY, ...(healers.has(item) && { heals: true }) }),
  );
  return [...objects, ...workloads].sort((a, b) => comparePlaces(a.place, b.place));
}

/** Follows the placed things in their order, and tells which of the earlier ones holds each. */
export class Waves {
  private readonly all: readonly Placed[];
  /** For each Chart and rank, the first in each state. */
  private readonly unready = new Map<string, WaveHold & { readonly place: Place; readonly started: boolean }>();

  constructor(all: readonly Placed[]) {
    this.all = all;
  }

  /** Whether anything comes after this place. Pruning does, unless it is a hook's that runs last. */
  hasLater(place: Place): boolean {
    const early = compareRanks(place.outer, FIRST) < 0 || compareRanks(place.inner, FIRST) < 0;
    return early || this.all.some((other) => precedes(place, other.place));
  }

  noteUnready(place: Place, hold: WaveHold, started = false): void {
    const slot = [place.release, place.outer, place.inner, hold.state, started].join(" ");
    if (!this.unready.has(slot)) this.unready.set(slot, { ...hold, place, started });
  }

  /** A post-install hook may be what makes its release's Pods ready, so it waits only until they have `started`. */
  holdOn(place: Place, isPostInstall = false): WaveHold | undefined {
    if (this.unready.size === 0) return undefined;
    const earlier = [...this.unready.values()].filter(
      (other) =>
        precedes(other.place, place) && !(isPostInstall && other.started && other.place.release === place.release),
    );
    const first = (wanted: WaveHold["state"]) => earlier.find(({ state }) => state === wanted);
    // What merely waits behind a hold is at rest too, although its own record may not say so yet.
    const found = first("failed") ?? first("held") ?? earlier[0];
    return found && { label: found.label, state: found.state };
  }
}
