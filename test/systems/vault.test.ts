import { expect } from "vitest";
import { until } from "../support/wait.ts";
import { tell } from "./story.ts";
import { vault } from "./vault.ts";

tell(vault, (step) => {
  step("says that a restarted member is sealed, and goes on once it is not", async (site) => {
    site.isAttended = false;
    site.switchImage();
    site.push("Upgrade");
    const watcher = await site.cluster.watch(site.namespace);
    const run = await site.start("reconcile");
    await until("the wait", () => /vault-\d is not ready \(.*Vault is sealed/.test(run.seen.output), 240_000);
    expect((await watcher.sync()).restarts()).toHaveLength(1);
    site.isAttended = true;
    const { code, output } = await run.result;
    expect([code, (await watcher.stop()).mostDown()], output).toEqual([0, 1]);
  });
});
