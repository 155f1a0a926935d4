import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../pawl.ts";
import { withBundle } from "./bundle.ts";

function filesIn(folder, ending) {
  const files = readdirSync(join(ROOT, folder), { recursive: true }).filter((file) => file.endsWith(ending));
  return files.sort().map((file) => ({ file, text: readFileSync(join(ROOT, folder, file), "utf8") }));
}

/** The name of every need in the engine, so that a new one is tried without being listed. */
export const NEEDS = filesIn("src/plan", ".ts").flatMap(({ text }) =>
  [...text.matchAll(/\bconst (\w+): Need\b/g)].map(([, name]) => name),
);

const SCENARIOS = filesIn("test/unit/scenarios", ".scenario");

/** Returns a function that names a scenario whose transcript changes, or that fails, once a need is taken out. */
export async function needRemover() {
  const edit = {
    file: "plan/gate/need.ts",
    guard: "need(facts, job);",
    broken: "globalThis.putNeed(need, facts, job);",
  };
  const { replay } = await withBundle((url) => import(url), [edit]);
  // Only a scenario in which a need has refused something can miss it. Those that say so in a wait are tried first.
  const refusals = new Map(NEEDS.map((name) => [name, new Map()]));
  for (const scenario of SCENARIOS) {
    globalThis.putNeed = (need, facts, job) => {
      const [verdict, refused] = [need(facts, job), refusals.get(need.name)];
      const isSaid = verdict?.waits?.some(({ message }) => scenario.text.includes(message));
      if (verdict && verdict.go !== "now") refused.set(scenario, refused.get(scenario) || Boolean(isSaid));
      return verdict;
    };
    await replay(scenario.text);
  }
  return async (name) => {
    globalThis.putNeed = (need, facts, job) => (need.name === name ? undefined : need(facts, job));
    const likeliestFirst = [...refusals.get(name)].sort(([, a], [, b]) => b - a);
    for (const [{ file, text }] of likeliestFirst) if ((await replay(text).catch(String)) !== text) return file;
    return undefined;
  };
}
