import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { at, sharedCluster, until } from "../support/cluster/index.ts";
import { TestRepository } from "../support/git.ts";
import { configMap, database, shop, told } from "../support/manifests/shop.ts";
import { pawl } from "../support/pawl.ts";
import { serveGit } from "../support/servers/git-server.ts";
import { listen } from "../support/servers/listen.ts";
import { receiver } from "../support/sites/simulated-site.ts";
import { isBefore } from "../support/tools.ts";

const cluster = sharedCluster();
const TOKEN = "the-right-token";

async function site(onTestFinished) {
  const repo = new TestRepository();
  const server = await serveGit(repo.root, { token: TOKEN });
  onTestFinished(() => server.close().then(() => repo.remove()));
  const sandbox = await cluster.sandbox("story");
  const chat = await receiver(onTestFinished);
  const env = {
    PAWL_GIT_TOKEN: TOKEN,
    PAWL_NOTIFY_URL: chat.url,
    PAWL_REPO: `${server.url}/origin.git`,
    PAWL_STATUS_BRANCH: "pawl-status",
  };
  const run = (command, args = [], more = {}) =>
    pawl([command, ...sandbox.flags, ...args], { env: { ...env, ...more } });
  async function json(code, command, ...args) {
    const result = await run(command, [...args, "-o", "json"]);
    expect(result.code, result.output).toBe(code);
    return JSON.parse(result.stdout);
  }
  return { repo, run, json, chat, ...sandbox };
}

describe.concurrent("on a real control plane", () => {
  it("deploys, plans, rolls out, stalls on a bad image and heals on a revert", async ({ onTestFinished }) => {
    const { repo, run, json, chat, namespace, countRequests } = await site(onTestFinished);
    const first = repo.commit(shop());
    const creation = await json(0, "plan");
    const deployed = await json(0, "reconcile");
    expect(told(deployed.steps).sort()).toEqual(told(creation.steps).sort());
    expect(JSON.parse(repo.file("pawl-status", "status.json"))).toMatchObject({ commit: first, phase: "Converged" });

    const status = repo.tip("pawl-status");
    const requests = countRequests();
    await json(0, "reconcile");
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    const [live, offline] = await Promise.all([json(2, "plan", "--exit-code"), json(0, "plan", "--offline")]);
    expect(requests().filter(({ write }) => write)).toEqual([]);
    expect(repo.tip("pawl-status")).toBe(status);
    expect(told(live.steps)).toEqual(["Replace db-2", "Replace db-1", "Replace db-0"]);
    expect(offline.steps).toEqual(live.steps);

    const watcher = await cluster.watch(namespace);
    const rolled = await json(0, "reconcile");
    expect(told(rolled.steps.slice(deployed.steps.length))).toEqual(told(live.steps));
    await watcher.sync();
    expect(watcher.restarts("db")).toEqual(live.steps.map(({ instance }) => instance));

    chat.events();
    const bad = repo.commit({ "db.yaml": database({ image: "db:broken", deadline: 3 }) });
    // On a busy machine the deadline can pass before the Pod has shown its reason.
    const stalled = await until("the reason", async () => {
      const result = await run("reconcile");
      return result.stdout.includes("ImagePullBackOff") && result;
    });
    expect(stalled.code).toBe(1);
    expect(await json(0, "status")).toMatchObject({ phase: "Stalled", workloads: [{ available: 2 }] });
    expect(repo.file("pawl-status", "README.md")).toContain("ImagePullBackOff");
    expect((await run("reconcile")).code).toBe(1);
    expect(chat.events()).toEqual(["RolloutStarted", "Stalled"]);
    const events = await cluster.api.list(at("events", namespace), "pawl.dev/workload=db");
    expect(events).toMatchObject([
      { reason: "Stalled", message: expect.stringContaining(`git revert --no-edit ${bad.slice(0, 7)}`) },
    ]);

    repo.revert();
    expect((await json(0, "reconcile")).phase).toBe("Converged");
    await watcher.stop();
    expect(watcher.restarts("db").slice(3)).toEqual(["db-2", "db-2"]);
    expect(watcher.mostDown("db")).toBe(1);
  });

  it("records drift under --drift=report, and otherwise corrects it and still records it", async ({
    onTestFinished,
  }) => {
    const { repo, json, chat, namespace } = await site(onTestFinished);
    repo.commit({ "a.yaml": configMap("a") });
    await json(0, "reconcile", "--no-wait");
    const path = at("configmaps", namespace, "a");
    const recorded = () => JSON.parse(repo.file("pawl-status", "status.json")).drift;
    await cluster.api.patch(path, { data: { value: "edited" } });
    await json(0, "reconcile", "--drift=report");
    expect((await cluster.api.get(path)).data.value).toBe("edited");
    expect(recorded()).toMatchObject([{ name: "a", state: "open", fields: [{ manager: "tester" }] }]);
    await json(0, "reconcile");
    expect((await cluster.api.get(path)).data.value).toBe("one");
    expect(recorded()).toMatchObject([{ name: "a", state: "corrected" }]);
    expect(chat.events()).toEqual(["RolloutStarted", "RolloutFinished", "DriftCorrected"]);
  });

  it("restarts nothing outside a window, and rolls out inside one", async ({ onTestFinished }) => {
    const { repo, json, chat, namespace } = await site(onTestFinished);
    const clock = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    const within = (image, from, to) =>
      database({ image, replicas: 1 }).replace(
        "rollout: {",
        `rollout: {windows: [{from: "${clock(from)}", to: "${clock(to)}", timeZone: UTC}], `,
      );
    repo.commit({ ...shop(), "db.yaml": within("db:1", 2, 3) });
    await json(0, "reconcile");
    const watcher = await cluster.watch(namespace);
    repo.commit({ "db.yaml": within("db:2", 2, 3) });
    expect((await json(0, "reconcile")).workloads[0].waits).toMatchObject([{ code: "OutsideWindow" }]);
    expect((await watcher.sync()).restarts()).toEqual([]);
    repo.commit({ "db.yaml": within("db:2", -1, 3) });
    await json(0, "reconcile");
    expect((await watcher.stop()).restarts()).toEqual(["db-0"]);
    expect(chat.events().slice(2)).toEqual(["Held", "RolloutStarted", "RolloutFinished"]);
  });

  it("finds in a plan what the server would refuse", async ({ onTestFinished }) => {
    const { repo, json, countRequests } = await site(onTestFinished);
    const files = shop({
      image: "db:1\n          volumeDevices: [{name: data, devicePath: /a/../b}]",
    });
    repo.commit({ ...files, "service.yaml": files["service.yaml"].replace("5432", "99999") });
    const requests = countRequests();
    const { diagnostics, steps } = await json(1, "plan");
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    expect(errors).toContainEqual(
      expect.objectContaining({ file: "service.yaml", message: expect.stringContaining("99999") }),
    );
    // An older server does not look into a StatefulSet's Pod template.
    if (!isBefore("1.34"))
      expect(errors).toContainEqual(
        expect.objectContaining({ file: "db.yaml", message: expect.stringContaining("would refuse") }),
      );
    expect(told(steps)).not.toContain("Create Service/db");
    expect(requests().filter(({ write }) => write)).toEqual([]);
  });

  it("plans with the hooks on record, and never with those of the files", async ({ onTestFinished }) => {
    const { repo, json, namespace } = await site(onTestFinished);
    const calls = await cluster.serveHooks(namespace, ({ instance }) => (instance === "db-1" ? "leader" : "follower"));
    const hooks = (command) => `  roles: [follower, leader]\n  hooks: {role: {exec: {command: [${command}]}}}\n`;
    repo.commit(shop({ replicas: 2, extra: hooks("merged") }));
    await json(0, "reconcile");
    calls.length = 0;
    repo.commit({ "db.yaml": database({ replicas: 2, image: "db:2", extra: hooks("unmerged") }) });
    const plan = await json(0, "plan");
    expect(told(plan.steps), JSON.stringify(plan)).toEqual(["Replace db-0", "Replace db-1"]);
    expect(new Set(calls.flatMap(({ command }) => command))).toEqual(new Set(["merged"]));
  });

  it("gives one clear message for a wrong branch, token, address, permission or cluster", async ({
    onTestFinished,
  }) => {
    const { repo, run, json, namespace, kubeconfig } = await site(onTestFinished);
    repo.commit({ "a.yaml": configMap("a") });
    await json(0, "reconcile");
    const dead = await listen(createServer().on("connection", (socket) => socket.destroy()));
    onTestFinished(() => dead.close());
    const unreachable = join(repo.root, "unreachable");
    writeFileSync(unreachable, readFileSync(kubeconfig, "utf8").replace(/127\.0\.0\.1:\d+/, `127.0.0.1:${dead.port}`));
    const nobody = await cluster.user(namespace, "nobody");
    const elsewhere = await cluster.namespace("elsewhere");

    const cases = [
      [["--branch", "mian"], {}, /no branch "mian".*main/],
      [[], { PAWL_GIT_TOKEN: "a-wrong-token" }, /PAWL_GIT_TOKEN/],
      [["--kubeconfig", unreachable], {}, new RegExp(`127.0.0.1:${dead.port}`)],
      [["--kubeconfig", nobody.kubeconfig], {}, /forbidden|permission/],
      [["--state-namespace", elsewhere], {}, /--rebind/],
      [["--status-branch", "main"], {}, /status branch/],
    ];
    const check = async ([args, env, message]) => {
      const { code, stderr, output } = await run("reconcile", args, env);
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^pawl: .*\n$/) });
      expect(stderr).toMatch(message);
      expect(output).not.toMatch(/unexpected|a-wrong-token|the-right-token/);
    };
    await Promise.all(cases.map(check));
    expect(await cluster.api.list(at("leases", elsewhere))).toEqual([]);
  });
});
