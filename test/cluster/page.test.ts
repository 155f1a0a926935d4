import { describe, expect, it } from "vitest";
import { startServing, texts, useBrowser } from "../support/browser.ts";
import { at, until } from "../support/cluster/index.ts";
import { pawl } from "../support/pawl.ts";
import { statefulSetOf } from "../support/simulation/repository.ts";
import { type Stage, stageFor } from "../support/stage/index.ts";

const open = useBrowser();
const short = (commit: string) => commit.slice(0, 7);
const startingWith = (lines: string[]) =>
  lines.map((line) => expect.toSatisfy((text) => text.startsWith(line), `begins with ${line}`));

/** The page of the Workload `db`, which is read from the status branch alone. */
async function pageOf({ repo, namespace, flags }: Stage, onTestFinished) {
  const { url } = await startServing(["ui", "--repo", repo.bare, "--listen", "0", "--poll", "1s"], onTestFinished);
  const branch = `pawl-status-${namespace}`;
  const { page, faults } = await open(`${url}/#/${branch}/workloads/${namespace}/db`, onTestFinished);
  onTestFinished(() => expect(faults.filter((fault) => !fault.startsWith(url))).toEqual([]));
  const shows = (selector: string, lines: string[]) =>
    expect.poll(() => texts(page.locator(selector)), { timeout: 60_000 }).toEqual(startingWith(lines));
  /** The terminal and the dashboard say these too. */
  const agrees = async (...facts: string[]) => {
    const { stdout } = await pawl(["status", ...flags]);
    const dashboard = repo.file(branch, "README.md").replace(/\\|&#8203;|`/g, "");
    for (const said of [stdout, dashboard])
      for (const fact of facts) expect(said.replace(/[ |]+/g, " ")).toContain(fact);
  };
  return { page, shows, agrees, go: (path: string) => page.goto(`${url}/#/${path.replace("NAME", branch)}`) };
}

describe.skipIf(!open)("the page, on a gated StatefulSet", () => {
  const stage = stageFor("page");
  const note = (subject: string) => stage.repo.commit({ "NOTES.md": subject }, subject);

  it("credits the commit that made a change among several, and tells how each rollout ended", async ({
    onTestFinished,
  }) => {
    const db = { statefulSet: "db", rollout: { progressDeadlineSeconds: 10 } };
    const set = { replicas: 3, config: "settings" };
    const first = stage.commit({ db, "set/db": set, "config/settings": { a: "1" }, "service/db": {} });
    await stage.reconcile();
    const { shows, agrees } = await pageOf(stage, onTestFinished);

    note("A note before");
    const good = stage.commit({ "set/db": { image: "v2" } }, "Use v2 (#13)");
    note("A note after");
    await stage.reconcile();
    const past = [`Converged ${short(good)} Use v2 (#13) (Test,`, `Converged first seen at ${short(first)}`];
    await shows(".timeline summary", past);
    await agrees(`, ${short(good)}`);

    const bad = stage.commit({ "set/db": { image: "broken" } }, "Use a bad image");
    await stage.reconcile({
      code: 1,
      meanwhile: async (_, run) => {
        await until("the first restart", () => run.seen.stderr.includes("Replace"));
        note("A note meanwhile");
      },
    });
    await shows(".timeline summary", [`Stalled at 1 of 3 ${short(bad)} Use a bad image`, ...past]);
    await shows(".instances h3", ["1. db-2 Stuck", "2. db-1 Waiting", "3. db-0 Waiting"]);
    await shows(".stall dd:has(code.whole)", [
      "template.spec.containers[main].image: db:v2 → db:broken",
      `git revert --no-edit ${short(bad)} &&`,
    ]);
    await agrees(
      `Last change: ${short(bad)} Use a bad image (Test)`,
      "Stalled at 1 of 3",
      "1. stuck db-2",
      "3. waiting db-0",
    );

    const canary = stage.commit(
      { "set/db": { image: "v3" }, db: { rollout: { canary: 2, progressDeadlineSeconds: 120 } } },
      "Try v3 on two",
    );
    await stage.reconcile();
    past.unshift(`Stalled at 1 of 3, then superseded ${short(bad)}`);
    await shows(".timeline summary", [`On hold at 2 of 3 ${short(canary)}`, ...past]);
    await shows(".instances h3", ["1. db-2 Done", "2. db-1 Done", "3. db-0 Waiting"]);
    await agrees("Converged", "but on hold", "On hold at 2 of 3", "2. done db-1");

    const promotion = stage.commit({ db: { rollout: { canary: null } } }, "Promote v3");
    await stage.reconcile();
    past.unshift(`Converged ${short(promotion)}`, `On hold at 2 of 3, then superseded ${short(canary)}`);
    await shows(".timeline summary", past);
    await shows(".timeline details[open] li b", ["Replace"]);
  });

  it("marks a command that failed, until another succeeds", async ({ onTestFinished }) => {
    const { shows, agrees, go } = await pageOf(stage, onTestFinished);
    const run = { type: "Run", instances: ["db-0"], exec: { command: ["dbctl", "backup"] } };
    stage.commit({ "op/backup": run });
    stage.system.intercept = () => ({ exitCode: 3, stdout: "the bucket is full" });
    await stage.reconcile({ code: 1 });
    await shows("h1 .badge.bad", ["Operation failed"]);
    await shows(".notice b", [`Operation ${stage.namespace}/backup has failed`]);
    await agrees("but an Operation has failed");
    await go("?q=bucket is full");
    await shows(".name.bad h2 .badge", ["Operation failed"]);
    await shows("tbody tr:has(details) td:first-child", [`${stage.namespace}/backup`]);

    stage.commit({ "op/backup-again": run });
    stage.system.intercept = () => undefined;
    await stage.reconcile();
    await shows(".name.good h2 .badge", ["Converged"]);
  });

  it("names drift that is left as it is wherever it applies", async ({ onTestFinished }) => {
    const { shows, agrees, go } = await pageOf(stage, onTestFinished);
    const { namespace, cluster } = stage;
    await cluster.api.delete(at("services", namespace, "db"));
    await cluster.api.patch(at("configmaps", namespace, "settings"), { data: { a: "2" } });
    const { status } = await stage.reconcile({ args: ["--drift=report"] });
    await shows("h1 .badge", ["Drifted"]);
    await shows(".notice", [
      `Drift: ConfigMap ${namespace}/settings was edited: data.a`,
      `Drift: Service ${namespace}/db was deleted`,
      "It could lose a member now",
    ]);
    await agrees("Converged", "but drifted", `Service ${namespace}/db, ConfigMap ${namespace}/settings drifted`);
    await go("NAME/objects");
    await shows("h1 .badge", ["Drifted"]);
    await shows("[aria-current]", [`Objects ${status.objectCount}`]);
    await shows("table:last-of-type tbody tr", [
      `ConfigMap ${namespace}/settings Drifted`,
      `Service ${namespace}/db Drifted`,
      `StatefulSet ${namespace}/db Converged`,
    ]);
    await stage.reconcile();
    await shows("h1 .badge", ["Converged"]);
  });
});

describe.skipIf(!open)("the page, where another tool applies the StatefulSet", () => {
  const stage = stageFor("page-beside");

  it("credits no commit with that tool's upgrade", async ({ onTestFinished }) => {
    const { api } = stage.cluster;
    await api.create(at("statefulsets", stage.namespace), statefulSetOf("db", { replicas: 2 }));
    await stage.cluster.podReady(stage.namespace, "db-1");
    stage.commit({ db: { statefulSet: "db" } });
    await stage.reconcile();
    await api.patch(at("statefulsets", stage.namespace, "db"), {
      spec: { template: statefulSetOf("db", { image: "v2" }).spec.template },
    });
    stage.repo.commit({ "NOTES.md": "A note" });
    await stage.reconcile();
    const { shows, agrees } = await pageOf(stage, onTestFinished);
    await shows(".timeline summary", ["Converged a change outside git", "Converged first seen"]);
    await shows(".timeline details[open] li b", ["Replace", "Replace"]);
    await agrees("a change outside git");
  });
});

describe.skipIf(!open)("the page, on two StatefulSets of one release", () => {
  const stage = stageFor("page-group");

  it("shows their rollout as one sequence, and whether they could lose a member", async ({ onTestFinished }) => {
    const sets = (image: string, primary = image) => ({
      "set/db": { replicas: 1, release: "pg", image: primary },
      "set/read": { replicas: 2, release: "pg", image },
    });
    const gate = (name: string) => ({ statefulSet: name, hooks: ["clusterHealthy"] });
    stage.commit({ ...sets("v1"), db: gate("db"), read: gate("read") });
    await stage.reconcile();
    const { page, shows, agrees } = await pageOf(stage, onTestFinished);
    await shows(".notice.good", ["It could lose a member now."]);
    await agrees(`Could lose a member now: ${stage.namespace}/db, ${stage.namespace}/read`);

    stage.commit({ ...sets("v2", "broken"), db: { rollout: { progressDeadlineSeconds: 10 } } });
    await stage.reconcile({ code: 1 });
    await shows(".sequence li", ["1. read-1 Done", "2. read-0 Done", "3. db-0 Stuck"]);
    await shows(".instances h3", ["3. db-0 Stuck"]);
    await agrees("shares one gate: read, then db", "3. stuck db-0", "It cannot lose a member now: db-0 is not ready");
    await page.getByRole("link", { name: `${stage.namespace}/read` }).click();
    await shows("h1 .badge", ["At risk"]);
    await shows(".notice.bad", ["It cannot lose a member now: db-0 is not ready (ImagePullBackOff)"]);

    stage.commit(sets("v2"));
    await stage.reconcile();
    await shows("h1 .badge", ["Converged"]);
    await shows(".sequence li", []);
  });
});
