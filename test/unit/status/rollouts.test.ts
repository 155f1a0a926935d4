import { describe, expect, test } from "vitest";
import { statusText } from "../../../src/report/index.ts";
import { healthOf } from "../../../src/status/health.ts";
import { describeOrigin, describeOutcome } from "../../../src/status/rollout-text.ts";
import { turnsOf } from "../../../src/status/turns.ts";
import { siteView } from "../../../src/ui/site.ts";
import { timelineOf } from "../../../src/ui/timeline.ts";
import { Branch, instance, NOON, operation, standing, step, view, workload } from "./samples.ts";

const [A, B, C] = ["a", "b", "c"].map((letter) => letter.repeat(40));
const pools = (revision) => [{ name: "", mode: "Spread", replicas: 2, revision, spreads: [] }];
const db = (declared, more = {}) => workload({ declared, pools: pools(declared), ...more });
const under = (commit, report, more = {}) => ({
  commit,
  standing: standing({ phase: report.phase, workloads: [report] }),
  ...more,
});
const MOVING = { phase: "Progressing", updated: 1 };
const story = ({ status }: Branch) => status.rollouts.map((one) => `${describeOrigin(one)}: ${describeOutcome(one)}`);

async function deployed() {
  const branch = new Branch();
  await branch.pass(under(A, db("v1")));
  return branch;
}

describe("a rollout", () => {
  test("names no commit until git has told which, and keeps it however long the log grows", async () => {
    const branch = await deployed();
    await branch.pass(under(C, db("v2")));
    expect(story(branch).at(-1)).toBe("a commit in aaaaaaa..ccccccc: Converged");
    const credits = new Map([[`shop/db ${A} ${C}`, [{ id: B, subject: "Use v2", author: "Ann" }]]]);
    await branch.pass(under(C, db("v2"), { credits }));
    for (let n = 0; n < 3; n++) await branch.pass(under(`${n}`.repeat(40), db("v2")));
    expect(story(branch)).toEqual(["first seen at aaaaaaa: Converged", "bbbbbbb Use v2 (Ann): Converged"]);
    expect(timelineOf([], "shop/db", branch.status)[0].rollout).toMatchObject({ commits: [{ id: B }] });
    expect(branch.files.get("workloads/shop/db.md")).toContain("| 2030-01-02 12:02:00 UTC | bbbbbbb Use v2 (Ann) |");
  });

  test.each([
    ["had converged", {}, "Converged"],
    ["was under way", MOVING, "Superseded at 1 of 2"],
    ["had stalled", { phase: "Stalled", updated: 1 }, "Stalled at 1 of 2, then superseded"],
    ["was suspended", { ...MOVING, suspended: "" }, "On hold at 1 of 2, then superseded"],
  ])("that %s when the next came keeps its end and its steps, though they share a push", async (_, more, outcome) => {
    const branch = await deployed();
    const earlier = [{ now: NOON, commit: B, workloads: [db("v2", more)] }];
    const steps = [step({ commit: B }), step({ commit: C, instance: "db-0" })];
    const input = under(C, db("v3", MOVING), { earlier, steps });
    const { message } = await branch.pass(input);
    const told = [`a commit in aaaaaaa..bbbbbbb: ${outcome}`, "a commit in bbbbbbb..ccccccc: Progressing at 1 of 2"];
    expect(story(branch).slice(1)).toEqual(told);
    const chapters = timelineOf([{ message, time: branch.now }], "shop/db", branch.status);
    expect(chapters.map((one) => one.steps.map(({ target }) => target))).toEqual([["db-0"], ["db-1"], []]);
    expect(branch.status.unsettled[0].taken).toEqual(["db-0"]);
    // As when the answer to that push is lost.
    await branch.pass(input);
    expect(story(branch).slice(1)).toEqual(told);
  });

  test("stays converged whatever happens later, and is credited with no later step", async () => {
    const branch = await deployed();
    await branch.pass(under(B, db("v1", { phase: "Stalled" }), { steps: [step()] }));
    expect(story(branch)).toEqual(["first seen at aaaaaaa: Converged"]);
    expect(branch.status.steps[0].rollout).toBeUndefined();
  });

  test("is one, though its revisions follow its commit only after a suspension", async () => {
    const branch = await deployed();
    await branch.pass(under(B, db("v2", { ...MOVING, statefulSet: "db", pools: pools("v1"), suspended: "" })));
    await branch.pass(under(C, db("v2", { statefulSet: "db" })));
    expect(story(branch).slice(1)).toEqual(["a commit in aaaaaaa..bbbbbbb: Converged"]);
  });

  test("outlasts a time with no valid commit", async () => {
    const branch = await deployed();
    await branch.pass({ commit: B, invalid: true, standing: undefined, view: undefined });
    await branch.pass(under(C, db("v1")));
    expect(story(branch)).toEqual(["first seen at aaaaaaa: Converged"]);
  });

  test("that removes a Workload counts what is left of it", async () => {
    const branch = await deployed();
    await branch.pass(under(B, workload({ deleted: true, replicas: 0, pools: [] })));
    expect(story(branch).at(-1)).toBe("a commit in aaaaaaa..bbbbbbb: Removed from git");
    expect(branch.files.get("workloads/shop/db.md")).toContain("2 still available");
    expect(statusText(branch.status) + branch.files.get("README.md")).not.toMatch(/2\/0|2 of 0/);
  });
});

describe("the instances' turns", () => {
  const [old, down] = [{ updated: false }, { available: false, condition: "not ready" }];
  const leaving = { state: "leaving" };
  const paused = { waits: [{ kind: "hold", code: "RolloutPaused", message: "paused" }], phase: "Converged" };
  test.each([
    [
      "as the last one starts",
      [down, {}, {}],
      {},
      { taken: ["db-1", "db-2", "db-0"] },
      "1 db-1 done, 2 db-2 done, 3 db-0 moving",
    ],
    [
      "in a hand-over",
      [old, {}, {}],
      { queue: ["db-0"] },
      { taken: ["db-2", "db-1", "db-0"] },
      "1 db-2 done, 2 db-1 done, 3 db-0 moving",
    ],
    [
      "while paused",
      [old, old, old],
      { ...paused, queue: ["db-1", "db-0", "db-2"] },
      {},
      "1 db-1 waiting, 2 db-0 waiting, 3 db-2 waiting",
    ],
    [
      "in growth",
      [{}, down, { ...old, ...down }],
      {},
      { taken: ["db-1"], remaining: [{ instance: "db-2" }] },
      "1 db-1 moving, 2 db-2 waiting, db-0 well",
    ],
    [
      "in a scale-in",
      [{}, leaving, leaving],
      {},
      { taken: ["db-2"], remaining: [{ instance: "db-1" }] },
      "1 db-2 moving, 2 db-1 waiting, db-0 well",
    ],
    [
      "beside a fault",
      [down, old, {}],
      { queue: ["db-1"] },
      { taken: ["db-2"] },
      "1 db-2 done, 2 db-1 waiting, db-0 unavailable",
    ],
  ])("%s", (_, states, more, progress, expected) => {
    const instances = states.map((state, n) => instance(`db-${n}`, state));
    const turns = turnsOf(workload({ phase: "Progressing", instances, ...more }), progress);
    expect(turns.map(({ place = "", name, stage }) => `${place} ${name} ${stage}`.trim()).join(", ")).toBe(expected);
  });
});

describe("a name's health", () => {
  const failed = operation({ phase: "Failed" });
  const suspensions = [{ workload: "shop/db", reason: "", since: NOON }];
  test.each([
    ["Failed", { standing: standing({ operations: [failed] }) }],
    [
      "Failed",
      { standing: standing({ operations: [failed, operation({ name: "before", finishedAt: NOON - 9000 })] }) },
    ],
    ["Converged", { standing: standing({ operations: [failed, operation({ name: "after", finishedAt: NOON })] }) }],
    ["Converged", { standing: standing({ operations: [failed] }), declaredOperations: [] }],
    ["Held", under(A, db("v2", { ...MOVING, suspended: "" }), { view: view({}, { suspensions }) })],
  ])("is %s in case %#", async (health, input) => {
    const branch = new Branch();
    await branch.pass(input);
    await branch.pass(input);
    expect(healthOf(branch.status)).toBe(health);
  });
});

test("a drain's hand-over is told in the terminal, on the branch and on the page", async () => {
  const branch = new Branch();
  const handOver = { instance: "db-0", node: "node-1" };
  await branch.pass(under(A, db("v1", { phase: "Progressing", handOver, closedBudget: "db" })));
  const { status, files } = branch;
  const site = siteView({ branches: [{ branch: "pawl-status", status, history: [], objects: [] }] });
  const shown = site.names[0].workloads[0].drainFacts.join();
  for (const said of [statusText(status), files.get("README.md"), files.get("workloads/shop/db.md"), shown]) {
    expect(said).toContain("db-0 is handing its role over, because node node-1 is about to be drained");
    expect(said).toContain("Its disruption budget db is closed");
  }
});
