import { Truth } from "./truth.ts";
import { Violation } from "./violation.ts";

const isPastGate = ({ slot }, { name, exit }) => slot?.instance === name || exit?.cleared;
const isRunning = ({ operations }, type) => operations.find((one) => one.type === type && one.phase === "Running");
const sentTo = (record) => isRunning(record, "Run")?.participants.find(({ task }) => task)?.name;

/** A hand-over that is stuck lets changes in place pass, and a failed trial holds its revision. */
const isRolling = ({ record }) =>
  !record.upgrade?.failedTrial && !record.instances.some(({ switchover }) => switchover);

/** A leader's restart begins with its hand-over. One for a drain or a removal belongs to that row. */
const isRestarting = ({ vacatingSince }, { restart, switchover, exit }) =>
  restart?.before || (switchover && !exit && vacatingSince === undefined);

/** Whether the instance's Pod differs from the target in what `part` picks from a template. */
function differs({ record, parts, system }, { name, exit, trial }, part) {
  const [has, wants] = [parts.pods[name]?.revision, parts.statefulSet?.updateHash ?? record.targets[0].revision];
  const [old, next] = [has, wants].map((one) => (record.revisions[one] ?? system.blueprints[one])?.template);
  return old && next && !exit && !trial && JSON.stringify(part(old)) !== JSON.stringify(part(next));
}

/**
 * The manual's order, written down apart from the engine's. `waits` tells whether the activity has work left on an
 * instance, and `begins` whether this write starts it there. It knows of no hold, so it suits only stories with none.
 */
const ORDER = [
  { name: "a Switchover", waits: ({ record }) => isRunning(record, "Switchover") },
  {
    name: "a Run",
    waits: ({ record }) => isRunning(record, "Run")?.participants.some(({ done }) => !done),
    begins: ({ record, before }, { name }) => sentTo(record) === name && sentTo(before) !== name,
  },
  { name: "a pause", waits: ({ record }) => record.upgrade?.drain?.phase === "pausing" },
  {
    name: "a join",
    // A StatefulSet cannot grow past the claims of a member that has left.
    waits: ({ record }, { state, exit, revision, trial }) =>
      state === "active" &&
      !exit &&
      !revision &&
      !trial &&
      !(record.statefulSet && record.instances.some((one) => one.state !== "active")),
  },
  ...["leaving", "active"].map((state) => ({
    name: state === "leaving" ? "a removal" : "a rebuild",
    waits: (_world, one) => one.exit && one.state === state,
    begins: ({ record, before }, one, was) =>
      one.state === state && isPastGate(record, one) && !isPastGate(before, was),
  })),
  {
    name: "a trial",
    waits: (world, one) =>
      one.trial || (!world.record.upgrade?.failedTrial && differs(world, one, ({ metadata }) => metadata?.annotations)),
    begins: ({ record, before }, { name }) =>
      record.instances.some(({ trial, replaces }) => trial && replaces === name) &&
      !before.instances.some(({ trial }) => trial),
  },
  {
    name: "a restart",
    waits: (world, one) => isRolling(world) && differs(world, one, ({ spec }) => spec.containers[0].image),
    begins: ({ record, before }, one, was) => isRestarting(record, one) && !isRestarting(before, was),
  },
  {
    name: "a resize",
    waits: (world, one) => isRolling(world) && differs(world, one, ({ spec }) => spec.containers[0].resources),
    begins: (_world, one, was) => one.resize && !was.resize,
  },
  { name: "a reload", begins: (_world, one, was) => one.reload?.task && !was.reload?.task },
];

/** Work on an instance that is sound begins only when no earlier row has any left. A repair may overtake. */
export function checkOrder({ type, workload, record }, simulation, attempts) {
  const parts = simulation.state.workloads["default/db"];
  if (type !== "WriteRecord" || workload.name !== "db" || !parts?.record) return;
  const declared = simulation.invariants.desired.workloads.find(({ name }) => name === "db");
  const truth = new Truth(simulation, declared, simulation.invariants);
  const world = { record, before: parts.record, parts, system: truth.system };
  for (const subject of record.instances) {
    const was = parts.record.instances.find(({ name }) => name === subject.name);
    const row = was ? ORDER.findIndex(({ begins }) => begins?.(world, subject, was)) : -1;
    const lastAnswer = attempts.get(`default/db healthy ${subject.name}`)?.result;
    if (row < 0 || truth.whyUnavailable(subject.name) || lastAnswer?.ok === false || was.membership !== "joined")
      continue;
    const earlier = ORDER.slice(0, row).find(({ waits }) => record.instances.some((one) => waits(world, one)));
    if (earlier)
      throw new Violation("the order", `${ORDER[row].name} of ${subject.name} begins ahead of ${earlier.name}`);
  }
}
