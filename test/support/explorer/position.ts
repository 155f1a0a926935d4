import { createHash } from "node:crypto";

// A position is all that a simulation holds at one moment. The search goes back to one for each move that it tries.

const UID = /uid-\d+-\d+/g;
const TIME = /\b17\d{11}\b/g;
const FRESH_MS = 15_000;
const LASTING_MS = 3_000;
const DEADLINE_MS = 60_000;
/** The observers' notes that can decide whether an invariant holds later. */
const NOTES = {
  invariants: ["members", "draining", "left", "unjoined", "paused", "restarts"],
  commands: ["prepared", "sent"],
  drains: ["refused"],
};

/** Maps, sets and arrays change in place, and what they hold is replaced. */
function copyFields(holder) {
  const copy = { ...holder };
  for (const key in copy) {
    const value = copy[key];
    if (value instanceof Map || value instanceof Set) copy[key] = new value.constructor(value);
    else if (Array.isArray(value)) copy[key] = [...value];
  }
  return copy;
}

const CHANGED_IN_PLACE = {
  workloads: ["sets", "pods", "services", "claims", "copies"],
  systems: ["blueprints", "roles", "lastHooks", "homes", "stamps"],
};

function copyModel(state) {
  const copy = { ...state };
  for (const [kind, maps] of Object.entries(CHANGED_IN_PLACE)) {
    copy[kind] = { ...state[kind] };
    for (const [key, one] of Object.entries(state[kind])) {
      copy[kind][key] = { ...one };
      for (const map of maps) copy[kind][key][map] = { ...one[map] };
    }
  }
  return copy;
}

function holdersOf({ simulation, stepper }) {
  return [simulation, simulation.invariants, simulation.gated, simulation.commands, simulation.drains, stepper];
}

export function save(player) {
  return { model: copyModel(player.simulation.state), fields: holdersOf(player).map(copyFields) };
}

export function restore(player, { model, fields }) {
  for (const [index, holder] of holdersOf(player).entries()) {
    for (const key in holder) if (!(key in fields[index])) holder[key] = undefined;
    Object.assign(holder, copyFields(fields[index]));
  }
  Object.assign(player.simulation.state, copyModel(model));
}

function sorted(map) {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Of an attempt, only what the engine goes by. One about a Pod that has gone is as good as none. */
function attemptsOf({ simulation: { state }, stepper }, uids) {
  const { record } = state.workloads["default/db"];
  const since = record.disruptedAt ?? 0;
  return sorted(Object.fromEntries(stepper.attempts)).flatMap(([key, { token, running, result }]) => {
    if (token.match(UID)?.some((uid) => !uids.has(uid))) return [];
    const asks = / (healthy|clusterHealthy|role) /.test(key);
    const fresh = asks && result?.startedAt >= since && state.now - result.finishedAt <= FRESH_MS;
    const lasts =
      result?.failingSince === undefined
        ? result?.failures >= 6
        : result.finishedAt - result.failingSince >= LASTING_MS;
    return [[key, token, running, result?.ok, result?.value, fresh, lasts]];
  });
}

/**
 * Positions with the same name count as one. The name leaves out which UID an object happens to have, how often
 * something has been written or tried, and all times but whether an answer is fresh, a failure has lasted,
 * a budget's mark is in force, or the progress deadline has passed.
 */
export function nameOf(player, budget) {
  const { simulation, stepper } = player;
  const { state, commands, drains } = simulation;
  const isDrained = simulation.policy.runner === "daemon";
  const uids = new Set();
  const workloads = Object.entries(state.workloads).map(
    ([key, { record, sets, pods, claims, statefulSet, ...rest }]) => {
      const { roles, lastHooks } = state.systems[key];
      const loaded = sorted(pods).map(
        ([, { uid }]) => uids.add(uid) && [commands.loaded.get(uid), isDrained && drains.passed.has(uid)],
      );
      const { revisions, probes, ...recorded } = record ?? {};
      const { template, volumes, generation, ...set } = statefulSet ?? {};
      const maps = [sets, pods, claims, roles, lastHooks].map(sorted);
      return [
        recorded,
        set,
        maps,
        loaded,
        rest.budget?.minAvailable,
        Object.entries(rest.marks?.until ?? {}).flatMap(([name, until]) => (until > state.now ? name : [])),
        [record?.progressAt, record?.vacatingSince].map((since) => state.now - since >= DEADLINE_MS),
        Object.keys(rest.services),
        Object.keys(rest.copies),
      ];
    },
  );
  const notes = Object.entries(NOTES).map(([by, names]) => names.map((name) => [...simulation[by][name]].sort()));
  const faults = [simulation.podProblems, simulation.hookFailures, stepper.durations].map((map) => [...map.keys()]);
  const objects = [commands.version, state.objects.inventory];
  const text = JSON.stringify([workloads, attemptsOf(player, uids), notes, faults, objects, budget]);
  const numbers = new Map();
  const numbered = text.replace(UID, (uid) => numbers.get(uid) ?? numbers.set(uid, numbers.size).get(uid));
  return createHash("sha1").update(numbered.replace(TIME, "")).digest("base64");
}
