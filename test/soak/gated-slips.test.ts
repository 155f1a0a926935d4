import { describe, expect, it } from "vitest";
import { checkGatedSlips, SOURCES, slipsIn } from "../support/properties/gated-slips.ts";
import { useRenderers } from "../support/renderers.ts";

useRenderers();

describe.concurrent.each(Object.entries(SOURCES))("a gated StatefulSet from %s", (source, sound) => {
  it("loses no claim, password or second Pod to any single slip", async ({ onTestFinished }) => {
    const slips = slipsIn(sound);
    const held = await checkGatedSlips(sound, slips, onTestFinished);
    console.log(`${source}: ${slips.length} slips, of which the guard held ${held}`);
    expect(held).toBeGreaterThan(0);
  });
});
