import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";

const ACTIONS =
  "Create|Update|Adopt|Recreate|Replace|Resize|Reload|Run|Expand|Join|Switchover|Decommission|Recommission|ForceRemove|Pause|Resume|Stop|Start|Delete";
const STEP_LINE = new RegExp(`^(${ACTIONS}) +(\\w+ )?[\\w-]+/([\\w.-]+): `, "gm");
/** Creations in different pools, and deletions of volumes, each go at their own pace. These do not. */
const ONE_AT_A_TIME = [["Replace", "Resize", "Reload", "Run", "Switchover", "Decommission", "ForceRemove"], ["Join"]];
const HOOKS = {
  Join: "join",
  Reload: "reload",
  Switchover: "switchover",
  Decommission: "decommission",
  Recommission: "recommission",
  ForceRemove: "forceRemove",
};
const CLAIM = "PersistentVolumeClaim";

/** `Replace db-2`, or `Delete PersistentVolumeClaim data-db-2`. */
const stepName = ({ action, kind, name, instance }) =>
  kind === "Workload" ? `${action} ${instance ?? `Workload ${name}`}` : `${action} ${kind} ${name}`;

/** The steps in the log of a `reconcile`. */
export const stepsInLog = (log: string) =>
  [...log.matchAll(STEP_LINE)].map(([, action, kind = "", name]) => `${action} ${kind}${name}`);

const workloadOf = (step) => `${step.namespace}/${step.workload ?? step.name}`;

/** The steps that were taken are those planned, and none that has a turn came before it. */
export function expectSameSteps(planned, taken: string[], what: string) {
  expect(taken.toSorted(), what).toEqual(planned.map(stepName).sort());
  const left = [...planned];
  const inOrderTaken = taken.map((name) => left.splice(left.map(stepName).indexOf(name), 1)[0]);
  const takesTurns = (a, b) =>
    workloadOf(a) === workloadOf(b) &&
    (a.instance === b.instance || ONE_AT_A_TIME.some((set) => set.includes(a.action) && set.includes(b.action)));
  const early = inOrderTaken.flatMap((step, index) =>
    inOrderTaken
      .slice(index + 1)
      .filter((later) => later.wave < step.wave && takesTurns(step, later))
      .map((later) => `${stepName(step)} came before ${stepName(later)}`),
  );
  expect(early, what).toEqual([]);
}

/** What the planned steps of a namespace mean for its Pods and claims and the system in them is what happened. */
export function expectWitnessed(planned, watcher, deeds, gated: string[] = []) {
  const steps = planned.filter(({ namespace }) => namespace === watcher.namespace);
  const isGated = (name: string) => gated.includes(name.replace(/^data-|-\d+$/g, ""));
  const events = watcher.events.filter(
    ({ name, object }) => object.metadata.labels?.["pawl.dev/workload"] ?? isGated(name),
  );
  const pods = events.filter(({ resource }) => resource === "pods");
  const claims = events.filter(({ resource }) => resource === "persistentvolumeclaims");
  const named = (action, kind = "Workload") =>
    steps
      .filter((step) => step.action === action && step.kind === kind)
      .map((step) => (kind === "Workload" ? step.instance : step.name))
      .sort();
  const instanceOf = (pod: string) => (isGated(pod) ? pod : pod.slice(0, -2));

  const lives = {};
  for (const { type, name, initial } of pods) {
    if (!initial && type !== "MODIFIED") lives[instanceOf(name)] = [...(lives[instanceOf(name)] ?? []), type];
  }
  const running = new Set<string>(pods.filter(({ initial }) => initial).map(({ name }) => instanceOf(name)));
  const hookSteps = Object.entries(HOOKS).flatMap(([action, hook]) => named(action).map((name) => `${hook} ${name}`));
  const carriedOut = deeds.filter(({ hook }) => Object.values(HOOKS).includes(hook));
  const ownLabels = ({ metadata }) => Object.entries(metadata.labels).filter(([key]) => !key.startsWith("pawl.dev/"));
  expect({
    lives,
    resized: changed(pods, ({ spec }) => spec.containers.map(({ resources }) => resources)).map(instanceOf),
    relabelledUnplanned: changed(pods, ownLabels)
      .map(instanceOf)
      .filter((name) => !named("Update").includes(name) && !named("Resize").includes(name)),
    expanded: changed(claims, ({ spec }) => spec.resources),
    lostClaims: watcher.deleted("persistentvolumeclaims").sort(),
    hooks: carriedOut.map(({ hook, subject }) => `${hook} ${subject}`).sort(),
  }).toEqual({
    lives: plannedLives(steps, running),
    resized: named("Resize"),
    relabelledUnplanned: [],
    expanded: named("Expand", CLAIM),
    lostClaims: [...named("Delete", CLAIM), ...named("Recreate", CLAIM)].sort(),
    hooks: hookSteps.sort(),
  });

  const replaced = steps.filter(({ action }) => action === "Replace");
  const others = new Set(
    steps.filter(({ action }) => ["Stop", "Pause", "Delete"].includes(action)).map(({ instance }) => instance),
  );
  const restarts = replaced.filter(({ instance }) => !others.has(instance));
  const seen = watcher.restarts().filter((name) => restarts.some(({ instance }) => instance === name));
  expectSameSteps(
    restarts,
    seen.map((name) => `Replace ${name}`),
    "the order of the restarts",
  );
}

/** By instance: the comings and goings of its Pods. */
function plannedLives(steps, running: Set<string>) {
  const lives = {};
  for (const { action, kind, instance, reason } of steps) {
    if (kind !== "Workload" || !instance) continue;
    const life = lives[instance] ?? [];
    const goes = ["Replace", "Stop", "Delete"].includes(action) || (action === "Pause" && reason.startsWith("stopped"));
    if (goes && running.delete(instance)) life.push("DELETED");
    if (["Create", "Replace", "Start", "Resume"].includes(action) && !running.has(instance)) {
      running.add(instance);
      life.push("ADDED");
    }
    if (life.length > 0) lives[instance] = life;
  }
  return lives;
}

/** The name of an object for each time that this part of it changed. */
function changed(events, partOf): string[] {
  const last = new Map();
  const names = [];
  for (const { name, object } of events) {
    const { uid } = object.metadata;
    if (last.has(uid) && !isDeepStrictEqual(last.get(uid), partOf(object))) names.push(name);
    last.set(uid, partOf(object));
  }
  return names.sort();
}
