import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { builtCommand, ROOT } from "../support/pawl.ts";

it("ships the licence of each package in the bundle", async () => {
  const dist = dirname(await builtCommand());
  const notices = readFileSync(join(dist, "NOTICES.txt"), "utf8");
  const code = readdirSync(dist).flatMap((name) =>
    /\.c?js$/.test(name) ? readFileSync(join(dist, name), "utf8") : [],
  );
  const sources = code.join("\n").match(/^\/\/ \S*node_modules\/\S+$/gm);
  const bundled = [...new Set(sources.map((source) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(source)[1]))];
  expect(bundled).toContain("yaml");
  expect([...bundled, "preact"].filter((name) => !notices.includes(`\n${name} `))).toEqual([]);
  expect(notices).toContain(readFileSync(join(ROOT, "node_modules/yaml/LICENSE"), "utf8").trim());
});
