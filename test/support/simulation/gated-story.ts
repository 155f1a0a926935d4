import { CALM, hooks } from "./generate.ts";

const json = JSON.stringify;

function firstSet(dice) {
  return {
    replicas: dice.between(1, 4),
    cpu: 1,
    volume: dice.chance(0.7) ? "1Gi" : undefined,
    podManagementPolicy: dice.pick(["OrderedReady", "Parallel"]),
    updateStrategy: dice.chance(0.15) ? { type: "OnDelete" } : undefined,
    ordinals: dice.chance(0.15) ? { start: 5 } : undefined,
    persistentVolumeClaimRetentionPolicy: dice.chance(0.2) ? { whenScaled: "Delete" } : undefined,
  };
}

function setEdit(dice, set) {
  const version = `v${dice.between(1, 4)}`;
  const grown = set?.volume && `${Number.parseInt(set.volume, 10) + 1}Gi`;
  return dice.pick([
    { image: version },
    { image: version },
    { image: "broken" },
    { replicas: dice.between(1, 5) },
    { replicas: dice.between(1, 5), image: version },
    { cpu: dice.between(1, 3) },
    { labels: { tier: version } },
    { minReadySeconds: dice.pick([0, 5]) },
    { volume: grown },
    { image: version, claimLabels: set && { version } },
  ]);
}

function workloadEdit(dice, declared) {
  const rules = dice.chance(0.6) ? [{ path: "template", strategy: "PauseAndDrain" }] : [];
  return dice.pick([
    { db: { rollout: { paused: dice.chance(0.5) } } },
    { db: { rollout: { canary: dice.pick([null, 1, 2]) } } },
    { db: { rollout: { rules } } },
    { db: { hooks: hooks(dice) } },
    { db: { stopped: declared && dice.chance(0.6) } },
    { db: { volumeRetention: { whenScaled: dice.pick(["Retain", "Delete"]) } } },
    { "config/settings": { version: `v${dice.between(1, 4)}` } },
    { "config/settings": { version: `v${dice.between(1, 4)}` } },
  ]);
}

function operation(dice, name) {
  return dice.pick([
    { type: "Stop" },
    { type: "Start" },
    { type: "Restart" },
    { type: "Restart", instances: [name], force: dice.chance(0.3) },
    { type: "HorizontalScaling", replicas: dice.between(1, 5) },
    { type: "VerticalScaling", resources: { requests: { cpu: dice.between(1, 4) } } },
    { type: "VolumeExpansion", size: `${dice.between(20, 29)}Gi` },
    { type: "RebuildInstance", instances: [name], inPlace: true, lost: dice.chance(0.3) },
    { type: "Switchover", candidate: dice.chance(0.5) ? name : undefined },
  ]);
}

function mishap(dice, name, db) {
  const hook = (dice.pick(db?.hooks ?? []) ?? "healthy").split("+")[0];
  return dice.pick([
    `lose ${name}`,
    `lose ${name}`,
    `lose ${name}`,
    `evict ${name}`,
    `unready ${name}`,
    `crash ${name}`,
    `bounce ${name}`,
    "recover",
    `fail ${hook}`,
    `fail healthy ${name}`,
    "mend",
    `leader ${name}`,
    `leader ${name}`,
    `tamper {hasBudget: ${dice.chance(0.7)}}`,
    `sleep ${dice.pick([5, 100])}s`,
    `sleep ${dice.pick([5, 100])}s`,
  ]);
}

/** Another tool upgrades, rolls back and upgrades again, each at any moment of what pawl does about the last. */
function* otherToolsMoves(dice, nameOfPod) {
  for (let moves = dice.between(1, 4); moves > 0; moves--) {
    yield dice.chance(0.4) ? "rollback" : `apply ${json(setEdit(dice))}`;
    if (dice.chance(0.8)) yield `run for ${dice.between(0, 12)}s`;
    if (dice.chance(0.2)) yield `${dice.pick(["unready", "lose"])} ${nameOfPod()}`;
  }
}

function anyPod(dice, { simulation }) {
  return dice.pick(Object.keys(simulation.state.workloads["default/db"].pods)) ?? "db-0";
}

function nextLine(dice, { simulation }, step) {
  const { db, "set/db": set } = simulation.documents;
  const name = anyPod(dice, { simulation });
  const span = dice.chance(0.5) ? "" : ` for ${dice.pick([0, 1, 2, 3, 5, 8, 20])}s`;
  const roll = dice.below(100);
  if (!db) return `revert${span}`;
  if (roll < 32)
    return set ? `commit${span} ${json({ "set/db": setEdit(dice, set) })}` : `apply ${json(setEdit(dice))}`;
  if (roll < 42) return `commit${span} ${json(workloadEdit(dice, set !== undefined))}`;
  if (roll < 57) return `commit${span} ${json({ [`op/op-${step}`]: operation(dice, name) })}`;
  if (roll < 60) return `commit${span} ${json({ db: null, app: null })}`;
  return roll < 70 ? `run${span}` : mishap(dice, name, db);
}

/** A StatefulSet that pawl creates, takes over from its own earlier commit, or takes over from another tool. */
export function* gatedStory(dice, player, faults) {
  const [set, applier] = [firstSet(dice), dice.pick(["creates", "declares", "declares", "other"])];
  const rollout = { progressDeadlineSeconds: 60 };
  const db = { statefulSet: "db", hooks: hooks(dice), rollout };
  const app = dice.chance(0.2) ? { dependsOn: ["db"], hooks: ["pause", "resume"], rollout } : undefined;
  const objects = {
    "config/settings": { version: "0" },
    "set/db": applier === "other" ? undefined : { ...set, config: "settings" },
  };
  yield `policy {allowPrune: ${dice.chance(0.3)}}`;
  if (applier === "other") yield* [`apply ${json(set)}`, `sleep ${dice.pick([3, 60])}s`];
  if (applier === "declares") yield `given ${json(objects)}`;
  yield `given ${json({ ...objects, db, app })}`;
  yield* faults;
  for (let step = dice.between(2, 10); step > 0; step--) {
    yield nextLine(dice, player, step);
    if (applier === "other" && dice.chance(0.4)) yield* otherToolsMoves(dice, () => anyPod(dice, player));
  }
  if (!player.simulation.documents.db) yield "revert for 0s";
  yield* [...CALM, "policy {allowPrune: true}"];
  const sound = { db: { stopped: false, rollout: { paused: false, canary: null } } };
  if (applier === "other") yield* ['apply {"image":"sound"}', `commit ${json(sound)}`];
  else yield `commit ${json({ ...sound, "set/db": { image: "sound" }, "op/start": { type: "Start" } })}`;
}
