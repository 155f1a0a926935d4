const ZONES = ["east", "west", "north"];
const HOOK_SETS = [
  ["join", "afterJoin", "memberId"],
  ["decommission", "forceRemove"],
  ["decommission+until", "recommission", "forceRemove"],
  ["role", "switchover"],
  ["healthy"],
  ["clusterHealthy"],
  ["beforeRestart", "afterRestart"],
  ["pause", "resume"],
];
const RULE_PATHS = ["template.spec.containers[].image", "template", "volumeClaimTemplates", "config[settings]"];

function spread(dice, zone) {
  return { name: zone, nodeSelector: { "topology.kubernetes.io/zone": zone }, weight: dice.pick([20, 50, 100]) };
}

function placement(dice) {
  const spreads = ZONES.filter(() => dice.chance(0.6)).map((zone) => spread(dice, zone));
  return { mode: dice.chance(0.25) ? "Daemon" : "Spread", spreads };
}

export function hooks(dice) {
  const chosen = HOOK_SETS.filter(() => dice.chance(0.4)).flat();
  return [...new Map(chosen.map((word) => [word.split("+")[0], word])).values()];
}

function rules(dice) {
  const strategy = () => dice.pick(["Rolling", "Progressive", "PauseAndDrain", "PauseAndDrain"]);
  return RULE_PATHS.filter(() => dice.chance(0.3)).map((path) => ({ path, strategy: strategy() }));
}

/** The first commit: a Workload `db`, its config, and perhaps dependents. */
export function firstCommit(dice) {
  const db = {
    replicas: dice.between(1, 4),
    cpu: 1,
    config: "settings",
    volume: dice.chance(0.7) ? "1Gi" : undefined,
    naming: dice.pick(["Flat", "PerPool"]),
    instanceManagementPolicy: dice.pick(["OrderedReady", "Parallel"]),
    volumeRetention: { whenScaled: dice.pick(["Retain", "Delete"]), whenDeleted: dice.pick(["Retain", "Delete"]) },
    hooks: hooks(dice),
    roleScope: dice.chance(0.2) ? "Pool" : undefined,
    pools: dice.chance(0.3) ? { a: { replicas: dice.between(1, 2) } } : undefined,
    rollout: { rules: rules(dice), assessSeconds: 10, progressDeadlineSeconds: 60 },
  };
  const app = {
    dependsOn: ["db"],
    hooks: dice.chance(0.5) ? ["pause", "resume"] : [],
    rollout: { progressDeadlineSeconds: 60 },
  };
  const dependents = dice.chance(0.3) && {
    app,
    "deployment/api": { replicas: 2, dependsOn: dice.pick(["db", "app"]) },
  };
  return { db, "config/settings": { version: "0" }, ...dependents };
}

/** `world` is what a user would look at first: the manifest's fields, and the names of the instances. */
export function edit(dice, { db, names }) {
  const size = Number.parseInt(db?.volume ?? "1", 10);
  const version = `v${dice.between(1, 4)}`;
  return dice.pick([
    () => ({ db: { image: version } }),
    () => ({ db: { image: version } }),
    () => ({ db: { image: "broken" } }),
    () => ({ "config/settings": { version } }),
    () => ({ db: { replicas: dice.between(1, 5) } }),
    () => ({ db: { replicas: dice.between(1, 5) } }),
    () => ({ db: { replicas: dice.between(1, 4), image: version } }),
    () => ({ db: { cpu: dice.between(1, 3) } }),
    () => ({ db: { labels: { tier: version } } }),
    () => ({ db: { annotations: { note: version } } }),
    () => ({ db: { volume: `${Math.max(1, size + dice.pick([-1, 1, 2]))}Gi` } }),
    () => ({ db: { class: dice.pick(["standard", "fast"]) } }),
    () => ({ db: { stopped: dice.chance(0.6) } }),
    () => ({ db: { minReadySeconds: dice.pick([0, 5]) } }),
    () => ({ db: { disruptionBudget: dice.chance(0.5) } }),
    () => ({ db: { instanceManagementPolicy: dice.pick(["OrderedReady", "Parallel"]) } }),
    () => ({ db: { offlineInstances: names.filter(() => dice.chance(0.25)) } }),
    () => ({ db: { pools: { [dice.pick(["a", "b"])]: dice.chance(0.3) ? null : { replicas: dice.between(0, 2) } } } }),
    () => ({
      db: { pools: { b: { replicas: 1, ordinals: [dice.pick(["20-49", "30-59"])], image: dice.pick([null, "b"]) } } },
    }),
    () => ({ db: { placement: dice.chance(0.3) ? null : placement(dice) } }),
    () => ({ db: { rollout: { paused: dice.chance(0.5) } } }),
    () => ({ db: { rollout: { canary: dice.pick([null, 1, 2]) } } }),
    () => ({ db: { rollout: { rules: rules(dice) } } }),
    () => ({ db: { volumeRetention: { whenScaled: dice.pick(["Retain", "Delete"]) } } }),
    () => ({ db: { instanceManagementPolicy: "Burst" } }),
  ])();
}

export function operation(dice, { db, names }) {
  const name = () => dice.pick(names) ?? "db-0";
  const pool = dice.chance(0.25) ? dice.pick(Object.keys(db?.pools ?? {})) : undefined;
  const fromBackup = db?.volume && dice.chance(0.3) ? [{ volume: "data", snapshot: "nightly" }] : undefined;
  const request = dice.pick([
    () => ({ type: "Stop" }),
    () => ({ type: "Start" }),
    () => ({ type: "Restart", pool }),
    () => ({ type: "Restart", instances: [name()], force: dice.chance(0.3) }),
    () => ({ type: "HorizontalScaling", pool, replicas: dice.between(1, 5), fromBackup }),
    () => ({ type: "HorizontalScaling", offline: [name()], replicas: dice.between(1, 4) }),
    () => ({ type: "HorizontalScaling", online: [name()] }),
    () => ({ type: "VerticalScaling", pool, container: "main", resources: { requests: { cpu: dice.between(1, 4) } } }),
    () => ({ type: "VolumeExpansion", pool, volume: "data", size: `${dice.between(2, 9)}Gi` }),
    () => ({ type: "RebuildInstance", instances: [name()], inPlace: true, lost: dice.chance(0.3), fromBackup }),
    () => ({ type: "RebuildInstance", instances: [...new Set([name(), name()])], lost: dice.chance(0.3), fromBackup }),
    () => ({ type: "Switchover", candidate: dice.chance(0.5) ? name() : undefined }),
  ])();
  return { ...request, timeoutSeconds: dice.chance(0.15) ? 30 : undefined };
}

/** The fields that are seldom edited, and the Operations that name a node or another Operation. */
export function rareEdit(dice, world, name) {
  const { app, revision, operations } = world;
  const after = operations.length > 0 ? [dice.pick(operations).slice("op/".length)] : undefined;
  const rebuild = { type: "RebuildInstance", instances: [dice.pick(world.names) ?? "db-0"], inPlace: dice.chance(0.5) };
  return dice.pick([
    () => ({ db: { hooks: hooks(dice) } }),
    () => ({ db: { placement: { ...placement(dice), onePerNode: true } } }),
    () => ({ db: { rollout: { promote: revision } } }),
    () => ({ db: { peerFormat: "$(PAWL_INSTANCE):7000" } }),
    () => ({ db: { volumeRetention: { whenDeleted: dice.pick(["Retain", "Delete"]) } } }),
    () => ({ app: { dependsOn: ["db"], allowDataLoss: !app?.allowDataLoss } }),
    () => ({ app: { dependsOn: ["db"], image: "v2", stopped: dice.chance(0.3) } }),
    () => ({ [name]: { ...operation(dice, world), after } }),
    () => ({ [name]: { ...rebuild, targetNodeName: `node-${dice.between(1, 3)}` } }),
  ])();
}

/** A line of a scenario in which something happens to the cluster. */
export function mishap(dice, { db, names }) {
  const name = dice.pick(names) ?? "db-0";
  const node = `node-${dice.between(1, 3)}`;
  const word = dice.pick(db?.hooks ?? []) ?? "healthy";
  const hook = dice.chance(0.5) ? word.replace("+", ".") : word.split("+")[0];
  return dice.pick([
    `evict ${name}`,
    `lose ${name}`,
    `unready ${name}`,
    `crash ${name}`,
    "recover",
    `fail ${hook}`,
    `fail ${hook} ${name}`,
    `fail healthy ${name}`,
    `fail healthy ${name}`,
    `fail healthy cpu ${dice.between(2, 3)}`,
    `limit ${dice.between(1, 2)}`,
    "mend",
    `leader ${name}`,
    `edit ${name}`,
    `patch ${name} ${dice.pick(["label", "cpu", "image"])}`,
    `scale ${name} 0`,
    `delete ${dice.pick(["set", "service"])} ${name}`,
    "delete record",
    `node ${node} {ready: ${dice.chance(0.4)}}`,
    `node ${node} {cordoned: ${dice.chance(0.5)}}`,
    `remove ${node}`,
    `resizes ${dice.pick(["Infeasible", "Deferred", "unsupported", "rounded"])}`,
    `snapshot nightly ${dice.pick(["ready", "unready"])}`,
    `sleep ${dice.pick([5, 100])}s`,
  ]);
}

/** The lines that end every fault. */
export const CALM = [
  "faults",
  "recover",
  "mend",
  "resizes fine",
  "limit",
  "snapshot nightly ready",
  ...ZONES.map(
    (zone, i) =>
      `node node-${i + 1} {"ready":true,"cordoned":false,"labels":{"topology.kubernetes.io/zone":"${zone}"}}`,
  ),
];
