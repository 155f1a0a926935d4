import { describe, expect, it } from "vitest";
import { checkGatedSlips, SOURCES, slipsIn } from "../../support/properties/gated-slips.ts";
import { useRenderers } from "../../support/renderers.ts";
import { random } from "../../support/simulation/random.ts";

useRenderers();

/** These are known to need the guard. The soak tier tries every slip. */
const HELD = {
  "a Chart": [
    /"mode: ha" becomes "mode: HA"/,
    /"replicaCount: 3" becomes "replicacount/,
    /^values.yaml$/,
    /store/,
    /without auth.user/,
  ],
  "an overlay": [/name: db}" becomes .*dbx/, /enabled: true" becomes ""/],
  "a plain file": [/^db.yaml$/, /secretName: auth" becomes .*authx/],
};

describe.concurrent.each(Object.entries(SOURCES))("a gated StatefulSet from %s", (source, sound) => {
  const slips = slipsIn(sound);

  it("is held after the slips that would cost it data", async ({ onTestFinished }) => {
    const known = HELD[source].map((pattern) => slips.find(({ told }) => pattern.test(told)));
    expect(await checkGatedSlips(sound, known, onTestFinished)).toBe(known.length);
  });

  it("loses no claim, password or second Pod to a slip of the seed's choosing", async ({ onTestFinished }) => {
    const dice = random(Number(process.env.TEST_SEED ?? 1));
    await checkGatedSlips(sound, [dice.pick(slips), dice.pick(slips), dice.pick(slips)], onTestFinished);
  });
});
