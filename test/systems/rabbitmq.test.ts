import { expect } from "vitest";
import { until } from "../support/wait.ts";
import { rabbitmq } from "./rabbitmq.ts";
import { tell } from "./story.ts";

tell(rabbitmq, (step, form) => {
  if (form !== "gated") return;
  step("keeps a leaving node for as long as it holds a classic queue", async (site) => {
    const node = "rabbitmq-2";
    const { channel } = await site.clients.of(node);
    await channel.assertQueue("lone", {
      arguments: { "x-queue-type": "classic", "x-queue-leader-locator": "client-local" },
    });
    site.set.replicas--;
    site.push("Shrink");
    const run = await site.start("reconcile");
    await until("the refusal", () => /still holds.*lone/.test(run.seen.output), 240_000);
    await channel.deleteQueue("lone");
    const { code, output } = await run.result;
    expect([code, await site.instances()], output).toEqual([0, ["rabbitmq-0", "rabbitmq-1"]]);
  });
});
