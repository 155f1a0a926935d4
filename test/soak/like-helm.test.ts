import { it } from "vitest";
import { checkAgainstHelm } from "../support/properties/helm-chains.ts";
import { useRenderers } from "../support/renderers.ts";

useRenderers();

const chains = [11, 12, 13, 14, 15, 16].map((seed) => ({
  seed,
  major: 3 + (seed % 2),
  steps: 8,
  adoptAfter: [-1, 0, 2][seed % 3],
}));

it.for(chains)(
  "a chain of edits ends as under Helm $major: seed $seed",
  async ({ seed, ...chain }, { onTestFinished }) => {
    await checkAgainstHelm(seed, chain, onTestFinished);
  },
);
