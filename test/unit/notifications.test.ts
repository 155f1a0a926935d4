import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { DEFAULT_SETTINGS, reconcile } from "../../src/reconcile/index.ts";
import { newsOf } from "../../src/reconcile/notify/news.ts";
import { Notifier } from "../../src/reconcile/notify/notifier.ts";
import { git } from "../support/git.ts";
import { configMap, database, INVALID, operation, shop } from "../support/manifests/shop.ts";
import { ROOT } from "../support/pawl.ts";
import { receiver, simulatedSite } from "../support/sites/simulated-site.ts";

const schemaOf = (name) => JSON.parse(readFileSync(join(ROOT, `schemas/${name}.schema.json`), "utf8"));
const ajv = new Ajv({ allowUnionTypes: true }).addSchema(schemaOf("status"), "status.schema.json");
const isValid = ajv.compile({ ...schemaOf("notification"), additionalProperties: false });

describe.concurrent("notifications", () => {
  it("tell each change once, however often pawl runs", async ({ onTestFinished }) => {
    const chat = await receiver(onTestFinished);
    const { repo } = simulatedSite(onTestFinished);
    const cacheDir = join(repo.root, "cache");
    const settings = { ...DEFAULT_SETTINGS, repo: repo.bare, cacheDir, simulate: true, notifyUrl: [chat.url] };
    const eventsAfter = async (files, message?) => {
      repo.commit(files, message);
      await reconcile(settings);
      await reconcile(settings);
      for (const body of chat.taken) expect(isValid(body) || isValid.errors).toBe(true);
      return chat.taken.map(({ event }) => event).join(" ");
    };
    const texts = () => chat.taken.splice(0).map(({ text }) => text);

    expect(await eventsAfter(shop(), "Hi <!channel> @here & [x](http://y)")).toBe("RolloutStarted RolloutFinished");
    expect(texts()[1]).toMatch(
      /^pawl \(simulated\): Rolled out \w{7} Hi &lt;!channel&gt; @\u200bhere &amp; \[x]\u200b\(/,
    );
    expect(await eventsAfter({ "db.yaml": database({ image: "db:broken" }) })).toBe("RolloutStarted Stalled");
    expect(texts()[1]).toMatch(/Stalled: Workload default\/db\n.*Pod: db-2-0.*db:1 → db:broken.*To undo: git revert/s);
    expect(await eventsAfter({ "README.md": "Unrelated." })).toBe("");
    expect(await eventsAfter({ "bad.yaml": INVALID })).toBe("InvalidCommit");
    expect(texts()[0]).toContain("bad.yaml:");
    expect(await eventsAfter({ "bad.yaml": null, "db.yaml": database() })).toBe("RolloutStarted RolloutFinished");
    texts();
    const paused = database({ image: "db:2" }).replace("rollout: {", "rollout: {paused: true, ");
    expect(await eventsAfter({ "db.yaml": paused })).toBe("Held");
    texts();
    expect(await eventsAfter({ "op.yaml": operation("late", "type: Restart, timeoutSeconds: 1") })).toContain(
      "OperationFailed",
    );
    expect(chat.taken.filter(({ event }) => event === "OperationFailed")).toHaveLength(1);
  });

  it("wait for a receiver that fails or hangs, which holds up nothing and is never named", async ({
    onTestFinished,
  }) => {
    const [well, ill] = await Promise.all([receiver(onTestFinished), receiver(onTestFinished)]);
    const { repo, bare } = simulatedSite(onTestFinished);
    const run = () => bare(["reconcile", "--simulate"], { PAWL_NOTIFY_URL: `${ill.url} ${well.url}` });
    ill.status = 0;
    repo.commit({ "a.yaml": configMap("a") });
    expect((await run()).code).toBe(0);
    expect(well.events()).toEqual(["RolloutStarted", "RolloutFinished"]);
    ill.status = 500;
    const failing = await run();
    expect(failing).toMatchObject({ code: 0, stderr: expect.stringContaining("URL number 1 answered HTTP 500") });
    ill.status = 200;
    await run();
    expect(ill.taken[0].id).toBe(ill.refused[0].id);
    expect([ill.events(), well.events()]).toEqual([["RolloutStarted", "RolloutFinished"], []]);

    const invalid = await bare(["reconcile", "--simulate", "--notify-url", "hooks.example/a-secret-path"]);
    expect(invalid).toMatchObject({ code: 1, stderr: expect.stringContaining("number 1 is not an https://") });
    expect(failing.output + invalid.output + git(repo.work, "log", "-p", "--all")).not.toContain("a-secret-path");
  });

  it.for(["{", "null", '{"states":[],"pending":[{}]}'])("start afresh where their memory is %s", async (text) => {
    const events = [];
    const cluster = { readNotifications: async () => text };
    const notifier = new Notifier({ cluster, settings: {}, listener: (event) => events.push(event), status() {} });
    await notifier.recall();
    expect(events).toMatchObject([{ type: "trouble", message: expect.stringContaining("damaged") }]);
    expect(notifier.isDue()).toBe(false);
  });

  it("remember a stall while its Workload flickers, and tell when it has ended by itself", () => {
    const db = { kind: "Workload", namespace: "shop", name: "db" };
    const base = { commit: "a", workloads: [], suspensions: [], operations: [], waits: [] };
    const stalled = { ...base, phase: "Stalled", unsettled: [db], stalls: [{ ...db, code: "NotReady", message: "" }] };
    let told = { states: [] };
    const events = [
      stalled,
      { ...base, phase: "Progressing", unsettled: [db] },
      stalled,
      { ...base, phase: "Converged" },
      stalled,
    ].map((status) => {
      const next = newsOf(told, status, [], 0);
      told = next.told;
      return next.news.map(({ event }) => event).join();
    });
    expect(events).toEqual(["Stalled", "", "", "Recovered", "Stalled"]);
  });

  it("tell once that a system could not lose a member, and when it could again", () => {
    const db = { namespace: "shop", name: "db", phase: "Converged", replicas: 3, waits: [] };
    const atRisk = { code: "ClusterUnhealthy", message: "clusterHealthy fails: one copy" };
    const fault = { atRisk: { ...atRisk, fault: true } };
    let told = { states: [] };
    const lines = [{ atRisk }, fault, { atRisk }, {}, fault, { canLoseMember: true }].map((report) => {
      const workloads = [{ ...db, ...report }];
      const next = newsOf(told, { phase: "Converged", workloads, suspensions: [], operations: [], waits: [] }, [], 0);
      told = next.told;
      return next.news.flatMap(({ event, lines }) => [event, ...lines]).join("; ");
    });
    expect(lines).toEqual([
      "",
      "AtRisk; At risk: Workload shop/db; It cannot lose a member now: clusterHealthy fails: one copy",
      "",
      "",
      "",
      "RiskEnded; Could lose a member again: Workload shop/db",
    ]);
  });
});
