import assert from "node:assert/strict";
import { once } from "node:events";
import { measured, startGauged } from "./command.ts";
import type { Project } from "./project.ts";

/** Starts `pawl ui`, asks for what a browser needs to show the Workload `db` with its timeline, and stops it. */
export function openPage({ statusBranch, sandbox }: Project, flags: string[]) {
  return measured(async (env) => {
    const started = await startGauged(["ui", "--listen", "127.0.0.1:0", ...flags], env);
    await Promise.race([once(started.child.stdout, "data"), started.result]);
    const [url] = /http:\S+?(?=\/?\s)/.exec(started.seen.stdout) ?? assert.fail(started.seen.output);
    const timeline = new URLSearchParams({ name: statusBranch, workload: `${sandbox.namespace}/db` });
    for (const path of ["state", "site", `timeline?${timeline}`]) {
      const response = await fetch(`${url}/api/${path}`);
      assert(response.ok, await response.text());
    }
    started.child.kill("SIGTERM");
    return started;
  });
}
