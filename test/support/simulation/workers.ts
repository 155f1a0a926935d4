import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { withBundle } from "./bundle.ts";

const WORKER = `
const { parentPort, workerData: { url, name, inputs } } = require("node:worker_threads");
import(url).then(async (bundle) => {
  for (const input of inputs) parentPort.postMessage(await bundle[name](input));
});`;

/**
 * Calls a function of the bundle with each input, on every core, and with a new thread for each `batch` of inputs.
 * Returns all the results, and a file for each that has the `scenario` of a failure.
 */
export async function onEveryCore(name, inputs, batch) {
  const [waiting, results, files] = [[...inputs], [], []];
  const note = (result) => {
    if (results.push(result) % Math.ceil(inputs.length / 20) === 0)
      console.log(`${results.length} of ${inputs.length}`);
    if (!result.scenario) return;
    files.push(join(mkdtempSync(join(tmpdir(), "pawl-")), "failure.scenario"));
    writeFileSync(files.at(-1), result.scenario);
    console.log(`${files.at(-1)} ${result.scenario.split("\n")[0]}`);
  };
  const work = async (url) => {
    while (waiting.length > 0) {
      const options = {
        workerData: { url, name, inputs: waiting.splice(0, batch) },
        resourceLimits: { maxYoungGenerationSizeMb: 192 },
      };
      await once(new Worker(WORKER, { eval: true, ...options }).on("message", note), "exit");
    }
  };
  await withBundle((url) => Promise.all(Array.from({ length: availableParallelism() }, () => work(url))));
  return { results, files };
}
