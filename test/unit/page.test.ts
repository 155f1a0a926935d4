import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { forgeOf } from "../../src/git/forge.ts";
import { timelineOf } from "../../src/ui/timeline.ts";
import { startServing, texts, useBrowser } from "../support/browser.ts";
import { git, TestRepository } from "../support/git.ts";
import { database, INVALID, operation, shop } from "../support/manifests/shop.ts";
import { pawl, ROOT, scratch } from "../support/pawl.ts";
import { serveGit } from "../support/servers/git-server.ts";
import { until } from "../support/wait.ts";

const open = useBrowser();
const FORGE = "https://forge.invalid/shop/ops";
const HOSTILE = '<img src=x onerror="throw 1"> **bold**';
const ROLES = "  roles: [follower, leader]\n  hooks: {role: {exec: {command: [role]}}}\n";

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

/** A repository behind HTTP, whose names each have a folder and a simulated cluster. */
async function site(onTestFinished) {
  const repo = new TestRepository();
  const server = await serveGit(repo.root);
  onTestFinished(() => server.close().then(() => repo.remove()));
  const env = { HOME: scratch("home") };
  const reconcile = (name) =>
    pawl(["reconcile", "--simulate", "--repo", repo.bare, "--name", name, "--path", name], { env });
  const serve = () =>
    startServing(
      ["ui", "--repo", `${server.url}/origin.git`, "--listen", "0", "--poll", "1s", "--forge-url", FORGE],
      onTestFinished,
    );
  return { repo, server, reconcile, serve };
}

describe.skipIf(!open)("the page", () => {
  it("leads from the worst name to a stall, follows its revert, and says when its sources are away", async ({
    onTestFinished,
  }) => {
    const { repo, server, reconcile, serve } = await site(onTestFinished);
    const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {word: swordfish}\n";
    const files = { ...shop({ extra: ROLES }), "login.yaml": secret, "op.yaml": operation("again", "type: Restart") };
    repo.commit({ ...under("dev", shop()), ...under("prod", files) }, "First");
    await reconcile("prod");
    const bad = repo.commit({ "prod/db.yaml": database({ image: "db:broken", extra: ROLES }) }, HOSTILE);
    await Promise.all([reconcile("dev"), reconcile("prod")]);
    const ui = await serve();
    const { page, faults } = await open(ui.url, onTestFinished);

    await page.getByText("Overview").waitFor();
    expect(await texts(page.locator("h2"))).toEqual(["prod Stalled", "dev Converged"]);
    await page.keyboard.press("/");
    await page.keyboard.type("stalled db");
    await until("the search", async () => (await page.locator("h2").count()) === 1);
    await page.getByRole("link", { name: "default/db" }).press("Enter");

    await page.getByText("Steps that remain").waitFor();
    expect(await page.evaluate("document.activeElement.tagName")).toBe("H1");
    // db-1 took the lead while the Operation restarted db-0.
    expect(await texts(page.locator(".instances h3"))).toEqual(["1. db-2 Stuck", "2. db-0 Waiting", "3. db-1 Waiting"]);
    expect((await texts(page.locator(".instances li"))).slice(1)).toEqual([
      expect.stringMatching(/available Role follower .* old .*Waits: db-2 is not ready/),
      expect.stringMatching(/available Role leader .* old .*Waits: db-0 goes first/),
    ]);
    expect((await texts(page.locator(".stall"))).join()).toMatch(/db-2-0.*db:1 → db:broken.*onerror.*git revert/);
    expect(await page.locator(".stall").getByRole("link").first().getAttribute("href")).toBe(`${FORGE}/commit/${bad}`);
    await page.locator(".timeline summary", { hasText: "first seen" }).waitFor();
    expect(await texts(page.locator(".timeline summary").first())).toEqual([
      expect.stringContaining(`Stalled at 1 of 3 ${bad.slice(0, 7)} ${HOSTILE} (Test,`),
    ]);
    await page.locator(".timeline summary", { hasText: "Succeeded Operation again" }).waitFor();
    expect(await page.locator("main img").count()).toBe(0);

    await page.goBack();
    expect(await page.getByRole("searchbox").inputValue()).toBe("stalled db");
    await page.goForward();
    await page.reload();
    await page.getByText("Steps that remain").waitFor();
    repo.revert();
    await page.getByText("The branch has moved on").waitFor();
    await reconcile("prod");
    await page.locator("h1", { hasText: "Converged" }).waitFor();
    await page.locator(".timeline summary", { hasText: /Converged.*Revert/ }).waitFor();
    await page.locator(".timeline summary", { hasText: "Stalled at 1 of 3, then superseded" }).waitFor();

    repo.commit({ "prod/bad.yaml": INVALID });
    await reconcile("prod");
    await page.getByRole("link", { name: "diagnostics" }).click();
    const place = page.getByRole("link", { name: /prod\/bad.yaml:\d/ });
    expect(await place.getAttribute("href")).toMatch(
      new RegExp(`^${FORGE}/blob/${repo.tip("main")}/prod/bad.yaml#L\\d$`),
    );
    await page.getByRole("link", { name: /^Operations/ }).click();
    await page.getByRole("row", { name: /again.*Succeeded/ }).waitFor();
    await page.getByRole("link", { name: /^Objects/ }).click();
    await page.getByRole("row", { name: /Secret default\/login.*Converged/ }).waitFor();
    expect(await (await fetch(`${ui.url}/api/site`)).text()).not.toMatch(/swordfish|c3dvcmRmaXNo/);

    await server.close();
    await page.getByText("The repository cannot be read").waitFor();
    const warning = () => page.getByRole("status").innerText();
    const lastRead = await page.locator("footer time").getAttribute("title");
    expect(await warning()).toContain(`What you see is from ${lastRead}.`);
    // So that the server's last word is in a later second than its data.
    const later = async () =>
      (await (await fetch(`${ui.url}/api/state`)).json()).now -
      Date.parse(await page.locator("footer time").getAttribute("datetime"));
    await until("the data to age", async () => (await later()) > 3000);
    ui.child.kill();
    expect((await ui.result).code).toBe(0);
    await page.getByText("pawl does not answer").waitFor();
    expect(await warning()).toContain(`What you see is from ${lastRead}.`);
    expect(await page.getByRole("row").count()).toBe(4);
    expect(faults).toEqual([]);
  });

  it("keeps a stall and a warning in view on a phone, and one's place among a thousand Workloads", async ({
    onTestFinished,
  }) => {
    const { repo, server, reconcile, serve } = await site(onTestFinished);
    const fleet = Array.from({ length: 999 }, (_, index) => database({ name: `db${index}`, replicas: 0 }));
    repo.commit(
      { "big/fleet.yaml": fleet.join("---\n"), ...under("big", shop({ image: "db:broken" })) },
      HOSTILE.repeat(3),
    );
    await reconcile("big");
    const phone = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };
    const { url } = await serve();
    const { page, faults } = await open(url, onTestFinished, phone);
    const topOf = async (locator) => (await locator.boundingBox()).y;
    const expectFirst = async (selector) => {
      expect(await topOf(page.locator(selector))).toSatisfy((top) => Math.round(top) >= 0 && top < 200);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    };
    await page.getByRole("link", { name: "All 1,000 Workloads" }).click();
    await expectFirst(".stall");
    expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(18, 21, 27)");

    await page.getByRole("button", { name: "Show more (900 not shown)" }).click();
    const row = page.getByRole("link", { name: "default/db300" });
    await row.scrollIntoViewIfNeeded();
    const top = await topOf(row);
    await page.context().setOffline(true);
    await row.click();
    await page.getByText("The timeline cannot be read").waitFor();
    expect(await page.title()).toBe("default/db300 · big · pawl");
    await page.context().setOffline(false);
    await page.locator(".timeline summary").waitFor();
    await page.getByText("pawl does not answer").waitFor({ state: "detached" });
    expect(await page.locator(".notice").count()).toBe(0);
    await page.goBack();
    expect(await topOf(row)).toBe(top);
    expect(await page.evaluate("document.activeElement.textContent")).toBe("default/db300");

    await row.click();
    await page.getByText("Timeline").waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("imagepullbackoff");
    expect(await page.getByRole("searchbox").inputValue()).toBe("imagepullbackoff");
    await until("the search", async () => (await page.locator("tbody tr").count()) === 1);
    await page.getByRole("link", { name: "default/db", exact: true }).click();
    await page.locator(".instances").waitFor();
    await expectFirst(".stall");
    await page.getByRole("link", { name: "docs/stalls.md#pods" }).click();
    await expectFirst("h2#pods");

    await page.goto(`${url}/#/?q=configmap settings`);
    await page.getByRole("row", { name: /ConfigMap default\/settings/ }).waitFor();
    await page.goto(`${url}/#/pawl-status-big-simulated`);
    await page.getByRole("button", { name: /Show more/ }).scrollIntoViewIfNeeded();
    await server.close();
    await expectFirst(".freshness .notice");
    expect(faults).toEqual([]);
  });

  it.for(["0.1.0", "0.2.0", "0.3.0"])(
    "opens what version %s wrote in the middle of a rollout",
    async (version, { onTestFinished }) => {
      const { repo, serve } = await site(onTestFinished);
      const input = readFileSync(join(ROOT, `test/fixtures/formats/release-${version}/rollout/repository.fast-export`));
      execFileSync("git", ["fast-import", "--quiet"], { cwd: repo.bare, input });
      const { page, faults } = await open((await serve()).url, onTestFinished);
      await page.getByRole("link", { name: /\/db$/ }).click();
      await page.locator(".timeline li li", { hasText: "Replace db-0" }).waitFor();
      expect(await texts(page.locator("h1"))).toEqual([expect.stringMatching(/db Progressing$/)]);
      expect(await texts(page.locator(".instances h3"))).toContainEqual(expect.stringMatching(/db-2 Waiting$/));
      expect(faults).toEqual([]);
    },
  );

  it("moves in the demo", async ({ onTestFinished }) => {
    const demo = await startServing(["demo", "--ui", "--listen", "0"], onTestFinished);
    const { page, faults } = await open(demo.url, onTestFinished);
    await page.getByText("Update etcd in production").nth(1).waitFor();
    // By its heading: the other card says "production" too, whenever the latest commit's subject does.
    const production = page.locator(".name", { has: page.getByRole("heading", { name: "production" }) });
    await production.getByRole("link", { name: "shop/etcd" }).click();
    await page.locator(".instances.ordered .moving").waitFor();
    await page.locator(".instances.ordered .done").first().waitFor();
    demo.child.kill("SIGINT");
    expect(await demo.result).toMatchObject({ code: 0, stderr: "" });
    expect(faults).toEqual([]);
  });
});

describe.concurrent("its server", () => {
  it("only reads, answers to loopback names only, and shows a damaged branch beside the others", async ({
    onTestFinished,
  }) => {
    const { repo, reconcile, serve } = await site(onTestFinished);
    repo.commit(under("dev", shop()));
    await reconcile("dev");
    git(repo.bare, "branch", "pawl-status-other", "main");
    const { url } = await serve();
    const statusFor = (host) =>
      new Promise((resolve) => get(url, { headers: { host } }, (reply) => resolve(reply.resume().statusCode)));
    const hosts = ["localhost:1", "[::1]:2", "rebound.example", "127.0.0.1.example"];
    expect(await Promise.all(hosts.map(statusFor))).toEqual([200, 200, 403, 403]);
    expect((await fetch(url, { method: "POST" })).status).toBe(405);
    expect((await fetch(`${url}/pawl.js`)).status).toBe(404);
    expect((await fetch(url)).headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self';/,
    );
    const view = await (await fetch(`${url}/api/site`)).json();
    expect(view).toMatchObject({ names: [{ name: "dev" }], unreadable: [{ branch: "pawl-status-other" }] });
  });

  it("is live in the daemon, apart from the webhook", async ({ onTestFinished }) => {
    const { repo } = await site(onTestFinished);
    repo.commit(shop());
    const daemon = await startServing(
      ["run", "--simulate", "--repo", repo.bare, "--listen", "0", "--ui-listen", "0"],
      onTestFinished,
    );
    const { names } = await until("the rollout", async () => {
      const view = await (await fetch(`${daemon.url}/api/site`)).json();
      return view.names[0]?.health === "Converged" && view;
    });
    expect(names).toMatchObject([{ live: true, workloads: [{ available: 3 }] }]);
    const webhook = /"url":"([^"]+)"/.exec(daemon.seen.stdout)[1];
    expect([(await fetch(`${webhook}/api/site`)).status, (await fetch(`${daemon.url}/metrics`)).status]).toEqual([
      404, 404,
    ]);
  });

  it.each([
    ["https://forge.example/shop/ops.git", "https://forge.example/shop/ops"],
    ["git@forge.example:shop/ops.git", "https://forge.example/shop/ops"],
    ["ssh://git@forge.example:2222/shop/ops", "https://forge.example/shop/ops"],
    ["https://me:token@forge.example/ops", "https://forge.example/ops"],
    ["/srv/ops.git", undefined],
  ])("finds the forge of %s", async (location, forge) => {
    expect(await forgeOf({ location })).toBe(forge);
  });

  it.each([{ name: "db" }, { name: "orders", statefulSet: "db" }])(
    "gives %j its instances' steps from an earlier release's log, and none of one whose name begins alike",
    (id) => {
      const message =
        "Subject\n\nSteps:\n- Replace shop/db-0: why\n- Replace shop/db-a-0: why\n\nPawl-Commit: abc\nPawl-Phase: Converged\n";
      const all = [id, { name: "db-a" }].map((one) => ({ namespace: "shop", ...one }));
      const [chapter] = timelineOf([{ message, time: 0 }], `shop/${id.name}`, { workloads: all, steps: [] });
      expect(chapter).toMatchObject({ inForce: "abc", steps: [{ action: "Replace", target: "db-0", reason: "why" }] });
    },
  );
});
