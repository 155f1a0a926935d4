import { spawnSync } from "node:child_process";
import { cpus, loadavg, totalmem } from "node:os";
import { fileURLToPath } from "node:url";
import setupRun from "../support/setup/run.ts";
import { MissingTools } from "../support/tools.ts";
import { SCALE } from "./measure.ts";

const PARTS = [
  "engine",
  "start",
  "objects",
  "distant",
  "charts",
  "daemon",
  "repository",
  "commands",
  "fleet",
  "containers",
  "systems",
  "drains",
  "limits",
];
const ALONE = "--alone";

/** Each part has a process of its own, so that none inherits another's heap, servers or watches. */
function runAll(parts: string[], names: string[]): number {
  const machine = `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`${machine}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
  if (SCALE !== 1) console.log(`BENCH_SCALE is ${SCALE}: the targets are not set for these sizes.`);
  const short = parts.filter((part) => {
    console.log(`\n== ${part}`);
    const args = [...process.execArgv, fileURLToPath(import.meta.url), ALONE, part, ...names];
    return spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0;
  });
  console.log(short.length > 0 ? `\nMissed, failed or skipped: ${short.join(", ")}` : "\nEvery target is met.");
  return short.length > 0 ? 1 : 0;
}

async function runAlone(part: string, names: string[]) {
  const cleanups: (() => unknown)[] = [setupRun()];
  const end = async () => {
    while (cleanups.length > 0) await cleanups.pop()();
    process.exit();
  };
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      process.exitCode = 1;
      void end();
    });
  }
  const began = performance.now();
  try {
    await (await import(`./${part}.ts`)).default((cleanup) => cleanups.push(cleanup), names);
    console.log(`(${Math.round((performance.now() - began) / 1000)} s)`);
  } catch (error) {
    console.error(error instanceof MissingTools ? `SKIPPED: ${error.message} See docs/testing.md.` : error);
    process.exitCode = 1;
  }
  await end();
}

const asked = process.argv.slice(2);
if (asked[0] === ALONE) await runAlone(asked[1], asked.slice(2));
// What follows `systems`, `drains` or `commands` names some of them.
const names = ["systems", "drains", "commands"].includes(asked[0]) ? asked.splice(1) : [];
const unknown = asked.find((part) => !PARTS.includes(part));
if (unknown) console.error(`There is no part ${unknown}. The parts are ${PARTS.join(", ")}.`);
process.exit(unknown ? 1 : runAll(asked.length > 0 ? asked : PARTS, names));
