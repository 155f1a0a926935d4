import { expect } from "vitest";
import type { TestCluster } from "../cluster/index.ts";
import { type Site, stage } from "./site.ts";

const MOST_RUNS = 200;

/**
 * Runs pawl until it converges. A run is killed right after a write if `isFatal` says so, given the number of that
 * write among all so far. Hooks and pushes of the status count. One that only repeats an earlier one does not: a hook
 * whose success was not recorded runs again, and a chain that killed it again would never end.
 */
async function convergeThroughKills(site: Site, isFatal: (write: number) => boolean) {
  const writes = new Set<string>();
  const kills: string[] = [];
  for (let runs = 0; runs < MOST_RUNS; runs++) {
    let killed = false;
    const { result } = await site.start((proxy, signal) => {
      const landed = (name: string, content = "") => {
        if (killed || writes.has(name + content)) return;
        if (!isFatal(writes.add(name + content).size)) return;
        killed = true;
        signal("SIGKILL");
        void proxy.close();
        kills.push(name.replaceAll(site.namespace, "NAMESPACE"));
      };
      proxy.landed = ({ method, path, body }) => landed(`${method} ${path}`, body);
      site.git.alter = (answer, { url }) => {
        if (url.endsWith("/git-receive-pack")) landed(`push of status ${site.status().phase}`);
        return answer;
      };
    });
    const { code, output } = await result;
    site.git.alter = undefined;
    expect(code, `after kills at\n${kills.join("\n")}\n${output}`).toBe(killed ? null : 0);
    if (!killed) return { writes: writes.size, kills };
    await site.vacateLease();
  }
  throw new Error(`No end after ${MOST_RUNS} runs. The last were killed at\n${kills.slice(-10).join("\n")}`);
}

/** Plays a story with no fault. `playKilled` plays it again in a new sandbox, and demands the same outcome. */
export async function rehearse(cluster: TestCluster, story, onTestFinished) {
  const control = await stage(cluster, story, onTestFinished);
  const { writes } = await convergeThroughKills(control, () => false);
  const outcome = await control.outcome();
  expect(outcome).toMatchObject(story.expected);
  expect(outcome.status).toMatchObject({ current: true, phase: "Converged" });

  async function playKilled(isFatal: (write: number) => boolean): Promise<string[]> {
    const site = await stage(cluster, story, onTestFinished);
    const { kills } = await convergeThroughKills(site, isFatal);
    expect(await site.outcome(), `after kills at\n${kills.join("\n")}\n`).toEqual(outcome);
    return kills;
  }
  return { writes, playKilled };
}
