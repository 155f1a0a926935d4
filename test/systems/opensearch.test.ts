import { expect } from "vitest";
import { call, opensearch } from "./opensearch.ts";
import { tell } from "./story.ts";

tell(opensearch, (step) => {
  step("allows allocation again, to all but the node that has left", async (site) => {
    const { persistent, transient } = await call(site, "GET", "_cluster/settings?flat_settings");
    const excluded = persistent["cluster.routing.allocation.exclude._name"];
    expect([transient, excluded]).toEqual([{}, "search-3"]);
  });
});
