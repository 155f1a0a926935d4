import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Mask } from "../../src/api/bodies/secrecy.ts";
import { hookOutcome } from "../../src/kubernetes/hooks/outcome.ts";

function maskOf(stringData) {
  const mask = new Mask();
  mask.learnSecret({ stringData, data: { pin: "NDI=" } });
  return mask;
}

const base64 = (text) => Buffer.from(text).toString("base64");

describe("a mask", () => {
  const mask = maskOf({
    password: 'p@ss/w"rd <é>&',
    key: "-----BEGIN KEY-----\r\nAAAAfirstlineAAAA\r\nBBBBsecondlineBBBB\r\n",
    settings: "host = db.example\npassword = only-this-word\n",
    url: "postgres://app:in-the-url@db:5432/shop",
  });

  it.each([
    ['bad p@ss/w"rd <é>&!', "bad (hidden)!"],
    ["?p=p%40ss%2Fw%22rd%20%3C%C3%A9%3E%26&x=1", "?p=(hidden)&x=1"],
    ["?p=p%40ss/w%22rd+%3c%c3%a9%3e%26", "?p=(hidden)"],
    ['{"p":"p@ss\\/w\\"rd \\u003c\\u00e9\\u003e\\u0026"}', '{"p":"(hidden)"}'],
    ["<b>p@ss/w&#34;rd &lt;é&gt;&amp;</b>", "<b>(hidden)</b>"],
    [`is ${base64('p@ss/w"rd <é>&')}.`, "is (hidden)."],
    [`0x${Buffer.from('p@ss/w"rd <é>&').toString("hex")}`, "0x(hidden)"],
    ["line 3: BBBBsecondlineBBBB is wrong", "line 3: (hidden) is wrong"],
    ["cannot parse AAAAfirstlin… at all", "cannot parse (hidden)… at all"],
    ["only-this-word and in-the-url were refused", "(hidden) and (hidden) were refused"],
    ["0/3 nodes, 42 Pods, db.example", "0/3 nodes, 42 Pods, db.example"],
  ])("turns %j into %j", (text, expected) => {
    expect(mask.hide(text)).toBe(expected);
  });

  it("hides a short value on request, where it stands alone", () => {
    expect(mask.hide("pin 42 of 1420", { short: true })).toBe("pin (hidden) of 1420");
  });

  it("leaves no value to be read, in any encoding or surroundings", () => {
    const encodings = [
      (text) => text,
      encodeURIComponent,
      encodeURI,
      (text) => new URLSearchParams({ text }).toString(),
      JSON.stringify,
      base64,
      (text) => Buffer.from(text).toString("base64url"),
      (text) => Buffer.from(text).toString("hex"),
    ];
    const value = fc.string({ minLength: 12, unit: "grapheme" }).filter((text) => text.trim() === text);
    const check = (secret, before, after, encode) => {
      const hidden = maskOf({ secret }).hide(encode(before + secret + after));
      expect(hidden).toContain("(hidden)");
      // In base64, a few characters at each end are shared with the surroundings.
      expect(hidden.length).toBeLessThanOrEqual(encode(before).length + encode(after).length + "(hidden)".length + 8);
    };
    const around = fc.stringMatching(/^[a-z :]{0,7}$/);
    fc.assert(fc.property(value, around, around, fc.constantFrom(...encodings), check), { seed: 1, numRuns: 500 });
  });
});

describe("a hook's outcome", () => {
  const mask = maskOf({ user: "primary", peers: "db-0.db:2380\ndb-1.db:2380", token: "s3cret-token" });
  const outcome = (call, printed) =>
    hookOutcome({ subject: "db-0", ...call }, { printed }, ["replica", "primary"], async () => mask.hide.bind(mask));

  it.each([
    [{ hook: "role" }, "primary\n", { status: "done", value: "primary" }],
    [{ hook: "role" }, "s3cret-token", { status: "done", value: "(hidden)", output: "(hidden)" }],
    [{ hook: "healthy", output: "^s3cret" }, "s3cret-token", { status: "done", value: "" }],
    [{ hook: "join", output: "^s3cret" }, "s3cret-token", { status: "done", value: "(hidden)", output: "(hidden)" }],
    [{ hook: "healthy", output: "^ok" }, "no s3cret-token", { status: "done", output: "no (hidden)" }],
    [{ hook: "memberId" }, "db-0.db:2380", { status: "done", value: "db-0.db:2380" }],
    [{ hook: "memberId", subject: "primary-0" }, "primary_0", { status: "done", value: "primary_0" }],
    [{ hook: "memberId" }, "42", { status: "done", value: "42" }],
    [{ hook: "memberId", output: "id=(\\w+)" }, "id=7 s3cret-token", { status: "done", value: "7" }],
    [
      { hook: "memberId" },
      "7 s3cret-token",
      { status: "failed", output: expect.stringMatching(/output: 7 \(hidden\)$/) },
    ],
  ])("for %j and %j", async (call, printed, expected) => {
    expect(await outcome(call, printed)).toEqual(expected);
  });
});
