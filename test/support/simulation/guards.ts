import { withBundle } from "./bundle.ts";

const MOST_SEEDS = 1500;

const edit = (file, guard, broken) => ({ file: `plan/${file}`, guard, broken });

/** Makes the gate skip a need, for the activity whose file is given or for all. */
function without(need, file = undefined, list = undefined) {
  if (file)
    return edit(`activities/${file}.ts`, list, list.replace(need, need === "QUORUM" ? "[]" : "() => undefined"));
  return edit("gate/need.ts", "need(facts, job);", `need.name === "${need}" ? undefined : need(facts, job);`);
}

/**
 * Each guard of the engine, with the invariant that a seed must break once it is edited out, and the edits. The search
 * starts at the seed given, which only saves time. `commands` gives it for a story with those.
 */
export const BREAKAGES = [
  [
    "the gate before a restart",
    "the gate",
    11,
    without("QUORUM", "restart", "...QUORUM]"),
    without("othersAvailable", "restart", "[othersAvailable,"),
  ],
  ["the gate before a removal", "the gate", 1, without("QUORUM", "remove", "...QUORUM]")],
  ["the gate before a trial", "the gate", 4, without("othersAvailable", "trial", "[othersAvailable,")],
  ["the gate before a replacement under Parallel", "the gate", 1, edit("facts/exits.ts", " && !exit?.replaced", "")],
  [
    "the healthy hook",
    "the gate",
    192,
    edit("facts/condition.ts", "if (!hooks.healthy) return AVAILABLE;", "return AVAILABLE;"),
    without("othersAnswerAfresh"),
  ],
  ["the clusterHealthy hook", "the whole", 404, without("wholeIsHealthy")],
  ["the switchover", "hand-over", 7, without("roleHandedOver")],
  ["the majority", "the majority", 4, without("majorityStands")],
  ["the check after a resize", "one size at a time", 166, without("othersAvailable", "resize", ", othersAvailable,")],
  ["the dry run of the next Pod", "admission", 1196, without("nextPodAdmitted")],
  ["the decommission slot", "one decommission", 19, without("slotIsFree"), without("QUORUM", "remove", "...QUORUM]")],
  [
    "the wait for a decommission",
    "hook before removal",
    6,
    edit(
      "activities/exit.ts",
      "{ ...slot, decommission: task };",
      "{ ...slot, decommission: task }; clear(work, subject, true);",
    ),
  ],
  ["the retention", "consent", 19, edit("steps/removal.ts", 'record.retention.whenDeleted === "Delete"', "true")],
  [
    "the pool of a name",
    "identity",
    138,
    edit("layout/identity.ts", "instance.pool !== pool.name ||", "!(instance.pool = pool.name, true) ||"),
  ],
  [
    "the end of a Restart",
    "exactly once",
    11,
    edit(
      "steps/track.ts",
      "?.uid) instance.stale = undefined;",
      "?.uid && pod) instance.stale = { ...instance.stale, podUid: pod.uid };",
    ),
  ],
  [
    "the drain",
    "drained first",
    18,
    without("dependentsDrained"),
    edit("activities/pause.ts", '!== "pausing"', '!== ""'),
  ],
  ["healing", "converges", 1, edit("activities/heal.ts", "...down.sort(", "...[].sort(")],
  [
    "the steady record",
    "writes nothing",
    0,
    edit("steps/track.ts", "deleted: undefined,", "deleted: undefined, at: Math.floor(work.now / 50_000),"),
  ],
  ["the deadline", "comes to rest", 1, edit("report/conclude.ts", "overdue = !active &&", "overdue = false &&")],
  [
    "the waits of a verdict",
    "no silent nothing",
    61,
    edit("gate/need.ts", "later({ kind, code, message })", '({ go: "later" })'),
  ],
  ["the gate before a reload", "the gate", { commands: 11 }, without("othersAvailable", "reload", "[othersAvailable,")],
  ["the check of the files", "new files first", { commands: 2 }, without("hasNewFiles")],
  ["the beforeRollout hook", "prepared first", { commands: 2 }, without("beforeRolloutIsDone")],
  [
    "the note of changed configuration",
    "as declared",
    { commands: 2 },
    edit("workload.ts", "  noteChangedConfig(work);", ""),
  ],
  [
    "the end of an interrupted Run",
    "exactly once",
    { commands: 137 },
    edit("activities/run.ts", "!hook.until && mayHaveRun", "false"),
  ],
  [
    "the forecast's clock",
    "the forecast",
    1,
    { file: "model/forecast.ts", guard: "if (!standing.moving || wakeAt === undefined)", broken: "if (true)" },
  ],
].map(([guard, invariant, seed, ...edits]) => ({ guard, invariant, seed, edits }));

/** Explores with an engine built without one guard. Returns the first seed that notices, and how it shrinks. */
export async function exploreBroken({ invariant, seed: start, edits }) {
  const first = start.commands ?? start;
  const { explore, shrink } = await withBundle((url) => import(url), edits);
  for (let seed = first; seed < first + MOST_SEEDS; seed++) {
    const failure = await explore(seed, "own", start !== first);
    if (failure?.error.invariant === invariant) return { seed, shrink: () => shrink(seed, failure) };
  }
  return undefined;
}
