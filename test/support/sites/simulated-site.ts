import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { TestRepository } from "../git.ts";
import { pawl, scratch } from "../pawl.ts";
import { listen } from "../servers/listen.ts";

/** A user's checkout, and the built command with a simulated cluster that lasts from run to run. */
export function simulatedSite(onTestFinished, flags: string[] = []) {
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  const home = scratch("home");
  const bare = (args: string[], env = {}) => pawl(args, { cwd: repo.work, env: { HOME: home, ...env } });
  const run = (...args: string[]) => bare([...args, "--simulate", ...flags]);
  return {
    repo,
    run,
    /** With no flags but those given. */
    bare,
    async json(code: number, ...args: string[]) {
      const result = await run(...args, "-o", "json");
      expect(result.code, result.output).toBe(code);
      return JSON.parse(result.stdout);
    },
    /** Runs a git command line as its reader would, in a shell. */
    shell(line: string) {
      const who = { NAME: "Test", EMAIL: "test@example.com" };
      const identity = ["AUTHOR", "COMMITTER"].flatMap((role) =>
        Object.entries(who).map(([key, value]) => [`GIT_${role}_${key}`, value]),
      );
      execFileSync("git", ["config", "push.default", "current"], { cwd: repo.work });
      const env = { PATH: process.env.PATH, HOME: join(home, "none"), ...Object.fromEntries(identity) };
      execFileSync("sh", ["-c", line], { cwd: repo.work, env, stdio: "pipe" });
    },
  };
}

/** Takes notifications. It answers with `status`, or not at all while that is 0. */
export async function receiver(onTestFinished) {
  const state = { status: 200, taken: [], refused: [] };
  const server = await listen(
    createServer(async (request, response) => {
      (state.status === 200 ? state.taken : state.refused).push(await json(request));
      if (state.status) response.writeHead(state.status).end(request.url);
    }),
  );
  onTestFinished(() => server.close());
  return Object.assign(state, {
    url: `http://127.0.0.1:${server.port}/hooks/a-secret-path`,
    /** The events since the last call. */
    events: () => state.taken.splice(0).map(({ event }) => event),
  });
}
