import { describe, expect, it, onTestFinished } from "vitest";
import { containerCluster } from "../support/node/index.ts";
import { pawl } from "../support/pawl.ts";
import { SYSTEMS } from "./all.ts";
import { secure } from "./secured.ts";
import { Site } from "./site.ts";
import { eventually } from "./whole.ts";

const LEADS = /leader|primary|active|manager/;

describe("secured gated:", () => {
  it.each(SYSTEMS)("$profile is checked, and restarts its leader, with TLS and a password", async (system) => {
    const site = await Site.open(containerCluster(), system, "gated");
    onTestFinished(() => (process.env.TEST_KEEP ? undefined : site.end()));
    const { lock } = await secure(site);
    await site.ship("Add it");
    await lock?.();
    const check = () => pawl(["check", ...site.sandbox.flags], { cwd: site.repository.work });
    await eventually("pawl check to pass", async () => {
      const { code, output } = await check();
      expect(code, output).toBe(0);
    });

    const pods = await site.pods();
    const { metadata } = pods.find(({ metadata }) => LEADS.test(metadata.labels["pawl.dev/role"])) ?? pods[0];
    const watcher = await site.operate("restart", { type: "Restart", instances: [metadata.name] });
    expect(watcher.restarts()).toEqual([metadata.name]);
    if (system.handsOver !== false) expect(watcher.output).toMatch(/^Switchover /m);

    // The password is really asked for.
    const { with: given } = site.spec.profile;
    if (!given.passwordFile) return;
    given.passwordFile = "/dev/null";
    site.push("Lose the password");
    expect((await check()).code).toBe(1);
  });
});
