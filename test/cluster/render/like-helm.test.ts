import { it } from "vitest";
import { checkAgainstHelm } from "../../support/properties/helm-chains.ts";
import { useRenderers } from "../../support/renderers.ts";

useRenderers();

it.concurrent.for([
  { seed: 1, major: 4, steps: 3 },
  { seed: 2, major: 3, steps: 3, adoptAfter: 1 },
])(
  "a chain of edits ends as under Helm $major",
  { timeout: 600_000 },
  async ({ seed, ...chain }, { onTestFinished }) => {
    await checkAgainstHelm(seed, chain, onTestFinished);
  },
);
