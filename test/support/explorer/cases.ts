import { merge } from "../simulation/repository.ts";

// What the explorer searches: each activity alone, and each pair of them, on three instances of each form.

const HOOKS = [
  ...["healthy", "clusterHealthy", "role", "switchover", "beforeRestart", "afterRestart"],
  ...["join", "afterJoin", "decommission", "reload"],
];
const RULES = [
  { path: "config[settings]", strategy: "Reload" },
  { path: "template.metadata.annotations", strategy: "Progressive" },
  { path: "template.metadata.labels", strategy: "PauseAndDrain" },
];
const PODS = { replicas: 3, cpu: 1, volume: "1Gi", config: "settings" };
const DEADLINE = { progressDeadlineSeconds: 60 };

/** `pods` gives a commit that changes the template or the count. */
const FORMS = {
  own: {
    pods: (fields) => ({ db: fields }),
    db: { ...PODS, rollout: { ...DEADLINE, assessSeconds: 10, rules: RULES } },
  },
  gated: {
    pods: (fields) => ({ "set/db": fields }),
    db: {
      statefulSet: "db",
      rollout: { ...DEADLINE, rules: RULES.filter(({ strategy }) => strategy !== "Progressive") },
    },
  },
};

/** The commit that starts each activity, the hooks that only it runs, what it needs beforehand, and the node that is drained. */
const ACTIVITIES = {
  restart: { commit: (pods) => pods({ image: "v2" }), hooks: ["beforeRestart", "switchover"] },
  force: { commit: () => ({ "op/force": { type: "Restart", instances: ["db-1"], force: true } }), hooks: [] },
  pause: {
    commit: (pods) => pods({ labels: { tier: "gold" } }),
    hooks: ["pause"],
    given: { app: { dependsOn: ["db"], hooks: ["pause", "resume"], rollout: DEADLINE } },
  },
  switchover: { commit: () => ({ "op/switch": { type: "Switchover" } }), hooks: ["switchover"] },
  run: {
    commit: () => ({ "op/run": { type: "Run", exec: { command: ["op/run"] }, instances: ["db-1", "db-2"] } }),
    hooks: ["run"],
  },
  join: { commit: (pods) => pods({ replicas: 4 }), hooks: ["join", "afterJoin"] },
  remove: { commit: (pods) => pods({ replicas: 2 }), hooks: ["decommission"] },
  rebuild: {
    commit: () => ({ "op/rebuild": { type: "RebuildInstance", instances: ["db-0"], inPlace: true } }),
    hooks: ["decommission"],
  },
  trial: { commit: (pods) => pods({ annotations: { note: "new" } }), hooks: ["join"], only: "own" },
  resize: { commit: (pods) => pods({ cpu: 2 }), hooks: [], only: "own" },
  reload: { commit: () => ({ "config/settings": { version: "1" } }), hooks: ["reload"] },
  drain: { commit: () => ({}), hooks: ["switchover"], given: { db: { drains: "HandOver" } }, cordon: "node-1" },
  sibling: {
    commit: () => ({ hot: { image: "v2" } }),
    hooks: [],
    given: { db: { rollout: { group: "g" } }, hot: { hooks: ["healthy"], rollout: { ...DEADLINE, group: "g" } } },
  },
};

function caseOf(form, names, bounds) {
  const { pods, db } = FORMS[form];
  const activities = names.map((name) => ACTIVITIES[name]);
  const base = { "config/settings": { version: "0" }, ...pods(PODS), db: { ...db, hooks: HOOKS } };
  const given = activities.flatMap(({ given }) => given ?? []).reduce(merge, base);
  return {
    name: `${names.join(", then ")} (${form})`,
    given,
    commits: activities.map(({ commit }) => commit(pods)),
    hooks: [...new Set(activities.flatMap(({ hooks }) => hooks))],
    cordon: activities.find(({ cordon }) => cordon)?.cordon,
    ...bounds,
  };
}

function activitiesOf(form) {
  return Object.keys(ACTIVITIES).filter((name) => (ACTIVITIES[name].only ?? form) === form);
}

/** `bounds` says how many `faults` and `kills` one path may have. */
export function singles(bounds) {
  return Object.keys(FORMS).flatMap((form) => activitiesOf(form).map((name) => caseOf(form, [name], bounds)));
}

function pairsOf(form, pairsWith) {
  const names = activitiesOf(form);
  return names.flatMap((first, index) => pairsWith(names, index).map((second) => [first, second]));
}

/** The second commit arrives at any moment of the first's work. */
export function sequences(bounds) {
  return Object.keys(FORMS).flatMap((form) =>
    pairsOf(form, (names, index) => names.toSpliced(index, 1)).map((pair) => caseOf(form, pair, bounds)),
  );
}

/** One commit starts both. */
export function pairs(bounds) {
  return Object.keys(FORMS).flatMap((form) =>
    pairsOf(form, (names, index) => names.slice(index + 1)).map((pair) => {
      const { commits, ...rest } = caseOf(form, pair, bounds);
      return { ...rest, name: `${pair.join(" with ")} (${form})`, commits: [merge(...commits)] };
    }),
  );
}
