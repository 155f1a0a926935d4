import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const root = fileURLToPath(new URL("..", import.meta.url));

/** As the build does, which bundles the profiles and a page of the manual. */
const filesAsText = {
  name: "files-as-text",
  transform: (text: string, id: string) =>
    /\.(md|yaml)$/.test(id) ? `export default ${JSON.stringify(text)};` : undefined,
};

/** A worker keeps its compiled modules from file to file. The simulation makes much garbage, and all of it dies young. */
const SHARED_WORKERS = { isolate: false, execArgv: ["--max-semi-space-size=64"] };

/** The limits only end a test that hangs: speed belongs in the benchmarks. */
function project(name: string, minutes: number, options = {}) {
  const limit = minutes * 60_000;
  const include = [`test/${name}/**/*.test.ts`];
  return {
    root,
    plugins: [filesAsText],
    test: { name, include, testTimeout: limit, hookTimeout: limit, ...SHARED_WORKERS, ...options },
  };
}

/** These take minutes, so they must not be the last to start. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) =>
      Number(/\/test\/(systems\/|.*\/(simulation|drains|guides|node-upgrade)\.test)/.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  root,
  test: {
    globalSetup: "test/support/setup/run.ts",
    // Most files wait on other processes, so even two cores keep several busy.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [
      project("unit", 5),
      project("cluster", 8, { globalSetup: "test/support/setup/cluster.ts" }),
      project("containers", 8, { globalSetup: "test/support/setup/containers.ts" }),
      project("systems", 8, { globalSetup: "test/support/setup/containers.ts" }),
      project("soak", 120, { globalSetup: "test/support/setup/cluster.ts" }),
    ],
  },
});
