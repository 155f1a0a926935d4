import { CALM } from "./generate.ts";

const json = JSON.stringify;

/** The documents of one Workload in either form, and the key of the one that has its template. */
function member(dice, name, group) {
  const hasRoles = dice.chance(0.6);
  const optional = [["healthy"], ["healthy"], ["clusterHealthy"], ["beforeRestart", "afterRestart"]];
  const hooks = [
    ...new Set([hasRoles ? ["role", "switchover"] : [], ...optional.filter(() => dice.chance(0.5))].flat()),
  ];
  const drains = hasRoles && dice.chance(0.7) ? "HandOver" : undefined;
  const workload = { hooks, drains, rollout: { group, progressDeadlineSeconds: 60 } };
  const replicas = dice.between(name === "db" ? 2 : 1, 3);
  return dice.chance(0.5)
    ? { pods: name, documents: { [name]: { ...workload, replicas } } }
    : { pods: `set/${name}`, documents: { [name]: { ...workload, statefulSet: name }, [`set/${name}`]: { replicas } } };
}

function nextLine(dice, { simulation }, members) {
  const name = dice.pick(Object.values(simulation.state.workloads).flatMap(({ pods }) => Object.keys(pods))) ?? "db-0";
  const node = `node node-${dice.between(1, 4)}`;
  const image = dice.chance(0.15) ? "broken" : `v${dice.between(1, 4)}`;
  const edits = members.filter(() => dice.chance(0.7)).map(({ pods }) => [pods, { image }]);
  const commit = `commit for 0s ${json(Object.fromEntries(edits.length > 0 ? edits : [[members[0].pods, { image }]]))}`;
  return dice.pick([
    ...[commit, commit],
    ...[true, true, true, false].map((cordoned) => `${node} ${json({ cordoned })}`),
    ...["lose", "unready", "leader", "fail healthy"].map((event) => `${event} ${name}`),
    `fail ${dice.pick(["clusterHealthy", "switchover", "beforeRestart"])}`,
    ...["mend", "recover"],
  ]);
}

/** A drain that has been refused asks again every five seconds, as `kubectl drain` does. */
function* runAndDrain({ simulation }, seconds) {
  const stride = simulation.drains.refused.size > 0 ? Math.min(seconds, 5) : seconds;
  for (let left = seconds; left > 0; left -= stride) yield* [`run for ${stride}s`, "drain"];
}

/** Under the daemon, nodes are drained while a Workload, or a group of two, rolls out and meets faults. */
export function* drainStory(dice, player) {
  const group = dice.chance(0.6) ? "orders" : undefined;
  const members = ["db", ...(group ? ["hot"] : [])].map((name) => member(dice, name, group));
  const given = Object.assign({}, ...members.map(({ documents }) => documents));
  yield* ['policy {"runner":"daemon"}', `given ${json(given)}`, 'node node-4 {"ready":true}'];
  for (let step = dice.between(3, 10); step > 0; step--) {
    yield nextLine(dice, player, members);
    for (let tries = dice.between(1, 3); tries > 0; tries--) yield* runAndDrain(player, dice.pick([1, 5, 20]));
  }
  yield* [...CALM, 'node node-4 {"cordoned":false}'];
  yield `commit ${json(Object.fromEntries(members.map(({ pods }) => [pods, { image: "sound" }])))}`;
  yield* [`node node-${dice.between(1, 3)} {"cordoned":true}`, "drained", 'policy {"runner":"run"}'];
}
