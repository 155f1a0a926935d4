import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { DAYS, nextOpening } from "../../src/api/windows.ts";
import { database, shop, told } from "../support/manifests/shop.ts";
import { Player } from "../support/simulation/scenario.ts";
import { simulatedSite } from "../support/sites/simulated-site.ts";
import { said, workload, yaml } from "./manifest/load.ts";

const berlin = (from, to, days?) => ({ from, to, days, timeZone: "Europe/Berlin" });

describe("the next opening", () => {
  it.each([
    ["a later day", berlin("02:00", "06:00", ["Sat", "Sun"]), "2026-01-07T12:00Z", "2026-01-10T01:00Z"],
    ["its first minute", berlin("02:00", "06:00"), "2026-01-07T01:00Z", "open"],
    ["its last second", berlin("02:00", "06:00"), "2026-01-07T04:59:59Z", "open"],
    ["its end", berlin("02:00", "06:00"), "2026-01-07T05:00Z", "2026-01-08T01:00Z"],
    ["past midnight, on a day that is not listed", berlin("22:00", "02:00", ["Fri"]), "2026-01-10T00:30Z", "open"],
    ["past midnight, on the day that is", berlin("22:00", "02:00", ["Fri"]), "2026-01-09T00:30Z", "2026-01-09T21:00Z"],
    ["a whole day", berlin("00:00", "24:00", ["Sun"]), "2026-01-11T22:59Z", "open"],
    ["summer time", berlin("02:00", "06:00"), "2026-07-01T12:00Z", "2026-07-02T00:00Z"],
    ["a start that the clocks skip", berlin("02:30", "06:00"), "2026-03-28T12:00Z", "2026-03-29T01:00Z"],
    ["a window that they skip", berlin("02:00", "02:45", ["Sun"]), "2026-03-22T12:00Z", "2026-04-05T00:00Z"],
    ["an hour that comes twice", berlin("02:00", "02:30"), "2026-10-25T00:45Z", "2026-10-25T01:00Z"],
    [
      "a zone on the quarter hour",
      { from: "00:00", to: "01:00", timeZone: "Asia/Kathmandu" },
      "2026-01-01T00:00Z",
      "2026-01-01T18:15Z",
    ],
    [
      "a zone behind UTC",
      { from: "23:00", to: "23:30", days: ["Sat"], timeZone: "America/St_Johns" },
      "2026-01-01T00:00Z",
      "2026-01-04T02:30Z",
    ],
  ])("at %s", (_, window, now, expected) => {
    expect(nextOpening([window], Date.parse(now))?.at ?? "open").toBe(
      expected === "open" ? expected : Date.parse(expected),
    );
  });

  it("is the earliest of several, and is told by its own clock", () => {
    const windows = [
      berlin("02:00", "06:00", ["Sat"]),
      { from: "09:00", to: "10:00", days: ["Fri"], timeZone: "Asia/Tokyo" },
    ];
    expect(nextOpening(windows, Date.parse("2026-01-07T12:00Z")).text).toBe("Fri 2026-01-09 09:00 Asia/Tokyo");
    expect(nextOpening(windows, Date.parse("2026-01-09T01:00Z")).text).toBe("Sat 2026-01-10 02:00 Europe/Berlin");
    expect(nextOpening(windows, Date.parse("2026-01-09T00:30Z"))).toBeUndefined();
  });

  it("agrees with the clock that Intl prints, in any zone", () => {
    const zones = fc.constantFrom(...Intl.supportedValuesOf("timeZone"));
    const check = (timeZone, now, day, hour) => {
      const from = `${String(hour).padStart(2, "0")}:00`;
      const opening = nextOpening([{ days: [day], from, to: "24:00", timeZone }], now);
      const format = { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
      const isOpen = (time) => {
        const [weekday, clock] = new Date(time).toLocaleString("en-GB", format).split(/,? /);
        return weekday === day && clock >= from;
      };
      expect([isOpen(now), isOpen(opening?.at ?? now)]).toEqual([!opening, true]);
      if (opening) expect(isOpen(opening.at - 1)).toBe(false);
    };
    const times = fc.integer({ min: Date.UTC(2025, 0), max: Date.UTC(2030, 0) });
    fc.assert(fc.property(zones, times, fc.constantFrom(...DAYS), fc.nat(23), check), { seed: 1, numRuns: 100 });
  });
});

it.each([
  [[berlin("02:00", "06:00", ["Sat"])], undefined],
  [[], "must not be empty"],
  [[berlin("2am", "06:00")], 'a time such as "02:00"'],
  [[berlin("02:00", "02:00")], "closes as it opens"],
  [[berlin("02:00", "06:00", ["Saturday"])], "Sat"],
  [[berlin("02:00", "06:00", [])], "must not be empty"],
  [[{ from: "02:00", to: "06:00" }], "timeZone"],
  [[{ from: "02:00", to: "06:00", timeZone: "Europe/Berln" }], 'Did you mean "Europe/Berlin"'],
])("validates the windows %j", async (windows, complaint) => {
  const messages = await said(yaml(workload({ rollout: { windows } })));
  expect(messages).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});

it("the engine asks to be woken at the opening", async () => {
  const player = new Player();
  await player.play('given {db: {rollout: {windows: [{from: "23:00", to: "23:30", timeZone: UTC}]}}}');
  await player.play("commit {db: {image: v2}}");
  const { simulation } = player;
  await simulation.run(3600);
  expect(simulation.steps.map(({ at }) => new Date(at).toISOString().slice(11, 16))).toEqual(["23:00"]);
});

it("a plan shows the steps and when they may begin, and a run that only waits is no failure", async ({
  onTestFinished,
}) => {
  const { repo, run, json } = simulatedSite(onTestFinished);
  const day = DAYS[(new Date().getUTCDay() + 3) % 7];
  const rollout = `rollout: {windows: [{days: [${day}], from: 02:00, to: 22:00, timeZone: UTC}], `;
  repo.commit(shop());
  await json(0, "reconcile");
  repo.commit({ "db.yaml": database({ image: "db:2" }).replace("rollout: {", rollout) });
  const opens = new RegExp(`opens on ${day} \\S+ 02:00 UTC`);
  expect((await run("plan")).stdout).toMatch(new RegExp(`${opens.source}.*3 to restart. It waits for a window.`, "s"));
  const { workloads, unsettled } = await json(0, "reconcile");
  expect(workloads).toMatchObject([
    { updated: 0, waits: [{ code: "OutsideWindow", message: expect.stringMatching(opens) }] },
  ]);
  expect(told(unsettled[0].remaining)).toEqual(["Replace db-2", "Replace db-1", "Replace db-0"]);
});
