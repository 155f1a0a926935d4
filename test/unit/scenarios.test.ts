import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { withBundle } from "../support/simulation/bundle.ts";

const { replay } = await withBundle((url) => import(url));
const folder = fileURLToPath(new URL("scenarios/", import.meta.url));

// `npm run test:unit -- scenarios --update` writes the transcripts anew; read the difference before you commit it.
test.each(readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".scenario")))("%s", async (file) => {
  await expect(await replay(readFileSync(folder + file, "utf8"))).toMatchFileSnapshot(folder + file);
});
