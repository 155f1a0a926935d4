import { CALM } from "./generate.ts";

const json = JSON.stringify;
const RELOAD = { path: "config[settings]", strategy: "Reload" };

function withHook({ hooks = [] }, hook) {
  return [...hooks.filter((word) => word.split("+")[0] !== hook.split("+")[0]), hook];
}

function reloading(db, hook) {
  const rules = (db.rollout?.rules ?? []).filter(({ path }) => path !== RELOAD.path);
  return { db: { hooks: withHook(db, hook), rollout: { rules: [...rules, RELOAD] } } };
}

function commitOf(dice, { db }, instances, key) {
  const settings = { "config/settings": { version: `v${dice.between(1, 4)}` } };
  const until = dice.chance(0.4) ? { exec: { command: ["check"] } } : undefined;
  const where = dice.chance(0.3) ? { role: dice.pick(["leader", "follower"]) } : { instances };
  const restore = {
    type: "RebuildInstance",
    inPlace: true,
    instances,
    fromBackup: [{ volume: "data", snapshot: "nightly" }],
  };
  return dice.pick([
    settings,
    settings,
    settings,
    { ...settings, ...reloading(db, dice.pick(["reload", "reload+until"])) },
    { ...settings, db: { rollout: { rules: [] } } },
    { db: { hooks: withHook(db, dice.pick(["beforeRollout", "beforeRollout+until"])) } },
    { [key]: { type: "Run", exec: { command: [key] }, until, ...where, timeoutSeconds: dice.pick([undefined, 30]) } },
    { [key]: { type: "Run", exec: { command: [key] }, until, ...where } },
    { [`${key}-a`]: { type: "Stop" }, [`${key}-b`]: restore, [`${key}-c`]: dice.pick([{ type: "Start" }, undefined]) },
  ]);
}

function lineOf(dice, { simulation }, step) {
  const names = Object.keys(simulation.state.workloads["default/db"]?.pods ?? {});
  const name = () => dice.pick(names) ?? "db-0";
  const span = dice.chance(0.5) ? "" : ` for ${dice.pick([0, 1, 2, 3, 5, 8, 20])}s`;
  if (dice.chance(0.7))
    return `commit${span} ${json(commitOf(dice, simulation.documents, [...new Set([name(), name()])], `op/cmd-${step}`))}`;
  const hook = dice.pick(["reload", "reload.files", "reload.until", "beforeRollout", "run", "run.until"]);
  return dice.pick([`fail ${hook}`, `fail ${hook} ${name()}`, `fail healthy config v${dice.between(1, 4)}`]);
}

/** The story, with reloads, `beforeRollout`, Runs and restores between its lines. It has dice of its own. */
export function* withCommands(dice, player, story) {
  let [step, calm] = [0, false];
  for (const line of story) {
    yield line;
    calm ||= line === CALM[0];
    const { db } = player.simulation.documents;
    // The story has drawn other hooks, and the rule needs its own.
    const reloads = db?.rollout?.rules?.some(({ strategy }) => strategy === "Reload");
    if (reloads && !db.hooks.some((word) => word.startsWith("reload")))
      yield `commit for 0s ${json({ db: { hooks: withHook(db, "reload") } })}`;
    if (calm || !player.hasWorkload) continue;
    if (step++ === 0) {
      const hooks = withHook(db, dice.chance(0.6) ? "beforeRollout" : "reload");
      yield `commit ${json(dice.chance(0.7) ? reloading({ ...db, hooks }, "reload") : { db: { hooks } })}`;
    }
    if (dice.chance(0.5)) yield lineOf(dice, player, step);
  }
}
