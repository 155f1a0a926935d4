import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Pace } from "../../src/reconcile/publish/pace.ts";
import { git } from "../support/git.ts";
import { configMap, database, operation, shop } from "../support/manifests/shop.ts";
import { simulatedSite } from "../support/sites/simulated-site.ts";
import { expectValid } from "./status/samples.ts";

const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

describe.concurrent("no silent nothing", () => {
  it("a printed command acts on the name that it was printed for", async ({ onTestFinished }) => {
    const flags = ["--name", "prod", "--path", "prod", "--namespace", "shop"];
    const { repo, run, bare, json } = simulatedSite(onTestFinished, flags);
    const obey = async (text, pattern) => {
      const result = await bare(pattern.exec(text)[1].split(" "));
      expect(result.code, result.output).toBe(0);
      return result.stdout;
    };
    repo.commit(under("prod", { ...shop(), "grow.yaml": operation("grow", "type: HorizontalScaling, replicas: 4") }));
    await json(0, "reconcile");

    const dashboard = git(repo.work, "show", "pawl-status-prod-simulated:README.md");
    const suspended = await obey(dashboard, /run `pawl (suspend.*)`/);
    expect((await json(0, "reconcile")).suspensions).toHaveLength(1);
    expect(await obey(suspended, /until `pawl (.*)`/)).toContain("Resumed everything");
    await run("suspend", "db");
    const { stdout } = await run("reconcile");
    expect(stdout).toContain("but suspended");
    expect(await obey(stdout, /to lift it: pawl (.*)\)/)).toContain("Resumed shop/db");
    expect(await obey((await run("plan")).stdout, /run: pawl (.*)/)).toContain("replicas is now 4");

    for (const args of [["suspend"], ["resume"], ["resume", "--name", "prod", "shop/bd"]]) {
      expect(await bare([...args, "--simulate"])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("Nothing was"),
      });
    }
  });

  it("status with no name lists the names", async ({ onTestFinished }) => {
    const { repo, run, json } = simulatedSite(onTestFinished);
    repo.commit({ ...under("a", shop()), ...under("b", shop({ image: "db:broken" })) });
    await Promise.all(["a", "b"].map((name) => run("reconcile", "--name", name, "--path", name)));
    const listed = await run("status", "--exit-code");
    expect(listed).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^NAME.*\nb .*Stalled.*ImagePullBackOff.*\na .*Converged/),
    });
    expect((await json(0, "status", "--all")).names.map(({ name }) => name)).toEqual(["a", "b"]);

    await run("reconcile", "--path", "a");
    repo.commit({ "a/more.yaml": configMap("more") });
    const both = await run("status", "--exit-code");
    expect(both).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Converged.*BranchAhead.*\nb .*Stalled/s) });
    expect(await json(0, "status")).toMatchObject({ name: "default", diagnostics: [] });
  });

  it("a run says what it has not applied", async ({ onTestFinished }) => {
    const { repo, json } = simulatedSite(onTestFinished);
    const restart = { "op.yaml": operation("restart", "type: Restart") };
    repo.commit(shop());
    await json(0, "reconcile");
    repo.commit(restart);
    expect(codes(await json(0, "reconcile"))).toEqual([]);
    repo.commit({ "op.yaml": null });
    expect(codes(await json(0, "reconcile", "--no-advance"))).toEqual(["BranchAhead"]);
    await json(0, "reconcile");

    repo.commit(restart);
    expect(codes(await json(0, "plan", "--offline"))).toContain("OperationRanBefore");
    writeFileSync(join(repo.work, "db.yaml"), database({ image: "db:2" }));
    writeFileSync(join(repo.work, "new.yaml"), configMap("new"));
    const status = await json(0, "reconcile");
    expectValid("status", status);
    expect(status.diagnostics).toMatchObject([
      { code: "OperationRanBefore", file: "op.yaml" },
      { code: "EditsNotApplied", message: expect.stringContaining("db.yaml, new.yaml") },
    ]);
    expect(codes(await json(0, "status"))).toEqual(["OperationRanBefore"]);
  });

  it("a plan with no steps says what is held, and what changes without one", async ({ onTestFinished }) => {
    const { repo, run } = simulatedSite(onTestFinished);
    const planned = async (text) => {
      writeFileSync(join(repo.work, "db.yaml"), text);
      return (await run("plan")).stdout;
    };
    repo.commit(shop());
    await run("reconcile");
    expect(await planned(`# A comment.\n${database()}`)).toMatch(/No changes\.\n$/);
    const extra = "  volumeRetention: {whenDeleted: Delete}\n  hooks: {healthy: {exec: {command: [ok]}}}\n";
    expect(await planned(database({ extra }))).toMatch(
      /volumeRetention.whenDeleted \(now Delete\), hooks.healthy.*No steps/s,
    );
    const paused = database({ image: "db:2" }).replace("rollout: {", "rollout: {paused: true, ");
    expect(await planned(paused)).toMatch(/No steps.*Some work stays on hold\.\n$/);
    repo.commit({});
    expect((await run("reconcile")).stdout).toContain(", but on hold");
  });

  it("an offline plan says that its snapshot is missing or behind", async ({ onTestFinished }) => {
    const { repo, run, json } = simulatedSite(onTestFinished);
    const proposing = async (files) => {
      git(repo.work, "checkout", "-qB", "topic", "main");
      repo.commit(files);
      git(repo.work, "checkout", "-q", "main");
      return ["plan", "--offline", "--ref", "topic", "--merge-into", "main"];
    };
    repo.commit(shop());
    const blind = await json(0, ...(await proposing({ "db.yaml": null })));
    expectValid("plan", blind);
    expect(blind.verdict).toMatchObject({ unreliable: true, destructive: true });
    expect(blind.diagnostics).toMatchObject([
      { code: "NoSnapshot", message: expect.stringContaining("removes Workload default/db") },
    ]);

    await run("reconcile");
    repo.commit({ "README.md": "No manifest." });
    expect((await json(0, ...(await proposing({ "a.yaml": configMap("a") })))).verdict.unreliable).toBeUndefined();
    repo.commit({ "cache.yaml": database({ name: "cache" }) });
    const { stdout } = await run(...(await proposing({ "cache.yaml": null })), "-o", "markdown");
    expect(stdout).toMatch(
      /^## ⚠️ pawl: The snapshot is out of date\..*\[!WARNING]\n> The snapshot is of.*Workload default\/cache/s,
    );
  });
});

it("pushes the status at most six times in any minute", () => {
  const pace = new Pace();
  const pushes = [];
  for (let now = 1e6; now < 2e6; now += now % 200_000 === 0 ? 101_000 : 3000) {
    if (!pace.allows(now)) continue;
    pace.note(now);
    pushes.push(now);
  }
  const busiest = Math.max(...pushes.map((start) => pushes.filter((at) => at >= start && at < start + 60_000).length));
  // The last push of a run waits for nothing.
  expect(busiest + 1).toBe(6);
});
