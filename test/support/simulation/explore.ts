import { withCommands } from "./command-story.ts";
import { drainStory } from "./drain-story.ts";
import { gatedStory } from "./gated-story.ts";
import { CALM, edit, firstCommit, mishap, operation, rareEdit } from "./generate.ts";
import { random } from "./random.ts";
import { Player } from "./scenario.ts";

const json = JSON.stringify;
const commit = (patch) => `commit ${json(patch)}`;

function worldOf({ simulation }) {
  const { instances = [], targets = [] } = simulation.state.workloads["default/db"]?.record ?? {};
  const { db, app } = simulation.documents;
  const names = instances.filter(({ state }) => state !== "retired").map(({ name }) => name);
  const operations = Object.keys(simulation.documents).filter((key) => key.startsWith("op/"));
  return { db, app, names, operations, revision: targets[0]?.revision };
}

function nextLine(dice, player, step) {
  const world = worldOf(player);
  const { operations } = world;
  const span = dice.chance(0.5) ? "" : ` for ${dice.pick([0, 1, 2, 3, 5, 8, 20])}s`;
  const roll = dice.below(100);
  if (!player.hasWorkload || roll < 8) return `revert${span}`;
  if (roll < 16) return `commit${span} ${json(rareEdit(dice, world, `op/op-${step}`))}`;
  if (roll < 45) return `commit${span} ${json(edit(dice, world))}`;
  if (roll < 65) return `commit${span} ${json({ [`op/op-${step}`]: operation(dice, world) })}`;
  if (roll < 70 && operations.length > 0)
    return `commit${span} ${json({ [dice.pick(operations)]: dice.pick([null, { cancel: true }]) })}`;
  if (roll < 72) return `commit${span} ${json({ db: null, app: null, "deployment/api": null })}`;
  return roll < 77 ? `run${span}` : mishap(dice, world);
}

/** What docs/stalls.md tells a person to do about the stalls that guard data or a quorum, and that no sound commit ends. */
function* remedies(player) {
  const waits = (code) => player.standing.workloads.flatMap(({ waits }) => waits.filter((one) => one.code === code));
  // The claims of members that have left stand in the way of a StatefulSet's growth.
  function* deleteStaleClaims() {
    const stale = waits("NoFreeOrdinal").flatMap(({ message }) => message.match(/(?<=claim )[\w-]+/g) ?? []);
    if (stale.length > 0) yield* [...stale.map((claim) => `delete claim ${claim}`), "run"];
  }
  yield* deleteStaleClaims();
  // Another tool has scaled away every peer that a hook could run on.
  if (player.simulation.applied?.replicas === 1 && waits("HookCannotRun").length > 0)
    yield* ['apply {"replicas":2}', "run"];
  const stuck = waits("LastCopy").map(({ instance }) => instance);
  const rebuilds = player.standing.operations.filter(
    ({ phase, type, participants }) =>
      phase === "Running" && type === "RebuildInstance" && participants.some(({ name }) => stuck.includes(name)),
  );
  if (rebuilds.length > 0)
    yield commit(Object.fromEntries(rebuilds.map(({ name }) => [`op/${name}`, { cancel: true }])));
  const instances = waits("VolumeLost").map(({ instance }) => instance);
  if (instances.length > 0) yield commit({ "op/rescue": { type: "RebuildInstance", instances, lost: true } });
  if (waits("StartsInOrder").length > 0) {
    const set = { podManagementPolicy: "Parallel" };
    yield* ["orphan", "sleep 2s"];
    yield* player.simulation.applied ? [`apply ${json(set)}`, "run"] : [commit({ "set/db": set })];
  }
  yield* deleteStaleClaims();
}

function* faultsOf(dice, seed) {
  const odds = () => (dice.chance(0.6) ? dice.pick([0.02, 0.1]) : 0);
  const writers = dice.chance(0.15) ? 2 : 1;
  if (dice.chance(0.7))
    yield `faults ${json({ seed, kill: odds(), fails: odds(), lands: odds(), stale: odds(), writers })}`;
}

/** A Workload with instances of its own. */
function* ownStory(dice, player, faults) {
  yield* ["snapshot nightly ready", `given ${json(firstCommit(dice))}`, ...faults];
  for (let step = dice.between(2, 10); step > 0; step--) yield nextLine(dice, player, step);
  if (!player.hasWorkload) yield "revert for 0s";
  yield* CALM;
  const db = {
    image: "sound",
    // A pool with an image of its own would stay on a revision whose trial has failed.
    pools: player.simulation.documents.db.pools?.b?.image ? { b: { image: null } } : undefined,
    stopped: false,
    placement: { onePerNode: false },
    rollout: { paused: false, canary: null },
  };
  const app = player.simulation.documents.app && { stopped: false };
  yield commit({ db, app, "op/start": { type: "Start" } });
}

const STORIES = { own: ownStory, gated: gatedStory, drains: drainStory };

/** Plays a story, and then the remedies that its stalls call for. A failure has the lines of both that were played. */
async function playToEnd(player, story) {
  const [lines, ending] = [[], []];
  const play = async (played, line) => {
    played.push(line);
    await player.play(line);
  };
  try {
    await player.play("hurry");
    for (const line of story) await play(lines, line);
    for (const line of remedies(player)) await play(ending, line);
    await play(ending, "converges");
    return undefined;
  } catch (error) {
    return { lines, ending, error };
  }
}

/** The seed's story: random commits and faults, then calm and a sound commit, after which it has to converge. */
export function explore(seed, form = "own", commands = false) {
  const dice = random(seed);
  const player = new Player();
  const story = STORIES[form](dice, player, faultsOf(dice, seed));
  return playToEnd(player, commands ? withCommands(random(~seed), player, story) : story);
}

/** Odd seeds gate a StatefulSet, and two in eight have commands. One in eight is about drains instead. */
export function exploreMixed(seed) {
  if (seed % 8 === 4) return explore(seed, "drains");
  return explore(seed, seed % 2 === 0 ? "own" : "gated", seed % 8 >= 6);
}

/** The sound commit is only a patch, and mends nothing where there is no valid Workload to patch. */
async function failsAlike(lines, { invariant }) {
  const player = new Player();
  let mendable = true;
  function* story() {
    for (const line of lines) {
      if (line === CALM[0]) mendable = player.hasWorkload;
      yield line;
    }
  }
  const again = await playToEnd(player, story());
  return again && mendable && again.error.invariant === invariant ? again : undefined;
}

/** A scenario file with the fewest of a failure's lines that still break the same invariant. */
export async function shrink(seed, failure) {
  let least = failure;
  // Without the lines that end the faults, a failure to converge would be no news.
  const calm = failure.lines.lastIndexOf(CALM[0]);
  for (let index = (calm < 0 ? failure.lines.length - 1 : calm) - 1; index > 1; index--) {
    if (index >= least.lines.length || least.lines[index].startsWith("given")) continue;
    least = (await failsAlike(least.lines.toSpliced(index, 1), least.error)) ?? least;
  }
  const { lines, ending, error } = least;
  const why = `Seed ${seed}. ${error.invariant ? error.message : error.stack}`.split("\n").map((line) => `# ${line}`);
  return `${[...why, ...["hurry", ...lines, ...ending].map((line) => `> ${line}`)].join("\n")}\n`;
}

/** The scenario of the seed's failure, if it has one. */
export async function failureOf(seed) {
  const failure = await exploreMixed(seed);
  return { scenario: failure && (await shrink(seed, failure)) };
}
