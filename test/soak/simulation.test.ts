import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { withExplorer } from "../support/simulation/bundle.ts";

const [first, last] = (process.env.SEEDS ?? "0-99999").split("-").map(Number);
const BATCH = 2500;
const NO_TIMEOUT = 0;

const WORKER = `
const { parentPort, workerData: { url, seeds } } = require("node:worker_threads");
import(url).then(async ({ exploreMixed, shrink }) => {
  for (const seed of seeds) {
    const failure = await exploreMixed(seed);
    parentPort.postMessage({ seed, scenario: failure && (await shrink(seed, failure)) });
  }
});`;

test(`no invariant breaks for the seeds from ${first} to ${last}`, { timeout: NO_TIMEOUT }, async () => {
  const waiting = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const files = [];
  let explored = 0;
  const note = ({ seed, scenario }) => {
    if (++explored % BATCH === 0) console.log(`${explored} seeds explored`);
    if (!scenario) return;
    files.push(join(mkdtempSync(join(tmpdir(), "pawl-seed-")), `${seed}.scenario`));
    writeFileSync(files.at(-1), scenario);
    console.log(`${files.at(-1)} ${scenario.split("\n")[0]}`);
  };
  const work = async (url) => {
    while (waiting.length > 0) {
      const options = {
        workerData: { url, seeds: waiting.splice(0, BATCH) },
        resourceLimits: { maxYoungGenerationSizeMb: 192 },
      };
      await once(new Worker(WORKER, { eval: true, ...options }).on("message", note), "exit");
    }
  };
  await withExplorer((url) => Promise.all(Array.from({ length: availableParallelism() }, () => work(url))));
  expect({ explored, files }).toEqual({ explored: last - first + 1, files: [] });
});
