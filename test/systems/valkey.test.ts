import { expect } from "vitest";
import { tell } from "./story.ts";
import { shards, valkey } from "./valkey.ts";

tell(valkey, (step, form) => {
  if (form === "template")
    step("has kept each pool one shard", async (site) => {
      const pools = ["a", "b", "c"].map((pool) => [`valkey-${pool}-0`, `valkey-${pool}-1`]);
      expect((await shards(site)).map((shard) => shard.sort()).sort()).toEqual(pools);
    });

  step("leaves every primary its label while a replica restarts", async (site) => {
    const [[, replica]] = await shards(site);
    const { output } = await site.operate("restart", { type: "Restart", instances: [replica] });
    expect(output).toContain(`Replace ${site.namespace}/${replica}`);
    expect(output).not.toContain("is now primary");
  });

  step("finds itself again when every Pod has a new address", async (site) => {
    await site.operate("stop", { type: "Stop" });
    await site.operate("start", { type: "Start" });
  });
});
