import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratch, startPawl } from "../support/pawl.ts";

const GAUGE = fileURLToPath(new URL("gauge.cjs", import.meta.url));

export function startGauged(args: string[], env, cwd?: string) {
  return startPawl(args, {
    cwd,
    // Each run has a new home, and so would have a new key, under which no cache is warm.
    env: { ...env, PAWL_CACHE_KEY: "bench", NODE_OPTIONS: `--require "${GAUGE}" ${env.NODE_OPTIONS ?? ""}` },
  });
}

/** The whole process, from before it starts until it has ended. */
export async function measured(start: (env) => ReturnType<typeof startGauged>, codes = [0]) {
  const env = { BENCH_USAGE: join(scratch(), "usage.json"), BENCH_PROFILE: process.env.BENCH_PROFILE };
  const began = performance.now();
  const { code, stdout, output } = await (await start(env)).result;
  const ms = performance.now() - began;
  assert(codes.includes(code), `pawl exited with ${code}:\n${output.slice(-3000)}`);
  const { maxRSS, userCPUTime, systemCPUTime, programs } = JSON.parse(readFileSync(env.BENCH_USAGE, "utf8"));
  return { ms, code, stdout, output, bytes: maxRSS * 1024, cpu: (userCPUTime + systemCPUTime) / 1000 + programs };
}
