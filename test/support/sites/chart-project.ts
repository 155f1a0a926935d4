import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { at } from "../cluster/index.ts";
import { git } from "../git.ts";
import { pawl, scratch } from "../pawl.ts";
import { ageKey } from "../renderers.ts";
import { install, onPath } from "../tools.ts";
import { lines, plainProject } from "./plain-project.ts";

export function filesUnder(folder: string, prefix = ""): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(files.map((path) => [prefix + path, readFileSync(join(folder, path), "latin1")]));
}

export const decoded = (secret) =>
  Object.fromEntries(Object.entries(secret.data ?? {}).map(([key, value]) => [key, atob(String(value))]));

/** The text itself, and how it looks in hex and at each offset of a longer base64. */
function tracesOf(value: string): string[] {
  const inside = [0, 1, 2].map((skip) => btoa(value.slice(skip, value.length - ((value.length - skip) % 3))));
  return [value, Buffer.from(value).toString("hex"), ...inside];
}

/** A project whose runs have an age key, and whose plans are asked to do without it. Each start of helm is noted. */
export async function chartProject(prefix: string, onFinished, major = 4) {
  const project = await plainProject(prefix, onFinished);
  const [key, cache, tools] = [ageKey(), scratch("cache"), scratch("tools")];
  const program = major === 4 ? onPath("helm") : join(await install([`kubernetes-helm=${major}`]), "bin/helm");
  const script = `#!/bin/sh\n{ env; cat "$KUBECONFIG"; } > "${tools}/start.$$" 2>&1\nexec "${program}" "$@"\n`;
  writeFileSync(join(tools, "helm"), script, { mode: 0o755 });
  const PATH = tools + delimiter + process.env.PATH;
  // Other tests install kinds in the shared cluster, and a chart is rightly rendered again for that.
  const kinds = { changes: 0, atLastRun: 0 };
  const watching = new AbortController();
  onFinished(() => watching.abort());
  await project.api.follow(at("customresourcedefinitions"), watching.signal, () => kinds.changes++);
  const run = async (args: string[], env = {}) => {
    if (args[0] === "reconcile") kinds.atLastRun = kinds.changes;
    const flags = ["--repo", project.repository.bare, "--cache-dir", cache, ...project.flags];
    const result = await pawl([args[0], ...flags, ...args.slice(1)], { env: { PATH, ...env } });
    project.outputs.push(result.output);
    return result;
  };
  // A plan has the key here, and must not use it.
  const planJson = async (...flags) => {
    const { stdout, output } = await run(["plan", "--ref", "main", "-o", "json", ...flags], key.env);
    expect(stdout, output).toMatch(/^\{/);
    return JSON.parse(stdout);
  };
  return {
    ...project,
    key,
    command: run,
    /** The environment and the kubeconfig of each helm that pawl has started. */
    helmStarts: () => Object.entries(filesUnder(tools)).flatMap(([name, text]) => (name === "helm" ? [] : text)),
    /** Helm itself, in the clone. */
    helm: (args: string[], namespace = project.namespace) =>
      promisify(execFile)(program, [...args, "--namespace", namespace], {
        cwd: project.repository.work,
        env: { HOME: scratch(), KUBECONFIG: project.kubeconfig },
      }),
    async reconcile(code = 0, env: object = key.env, ...flags: string[]) {
      const result = await run(["reconcile", "--timeout", "120s", ...flags], env);
      expect(result.code, result.output).toBe(code);
      return result.output;
    },
    /** The next run must start no helm and write nothing. */
    async expectQuietRun() {
      const [changes, starts, requests] = [kinds.atLastRun, this.helmStarts().length, project.countRequests()];
      await this.reconcile();
      expect(requests().filter(({ write, resource }) => write && resource !== "leases")).toEqual([]);
      if (kinds.changes !== changes) return this.expectQuietRun();
      expect(this.helmStarts().length).toBe(starts);
    },
    livePlan: (...flags: string[]) => planJson(...flags),
    offlinePlan: () => planJson("--offline"),
    comment: async () => (await run(["plan", "--ref", "main", "--offline", "-o", "markdown"])).stdout,
    /** The live plan, which the offline one must equal. */
    async plan() {
      const [live, offline] = [await planJson(), await planJson("--offline")];
      expect(lines(offline)).toEqual(lines(live));
      return live;
    },
    secret: async (name) => decoded(await project.get("secrets", name)),
    podUids: async () =>
      (await project.api.list(project.path("pods"), "!job-name")).map(({ metadata }) => metadata.uid),
    /** In no output, status commit, cache file, or ConfigMap or Event of pawl's own. */
    async expectNowhere(...values: string[]) {
      const history = git(project.repository.bare, "log", "--patch", `pawl-status-${project.namespace}`);
      const own = (await project.api.list(project.path("configmaps"))).filter(({ metadata }) =>
        metadata.name.startsWith("pawl-"),
      );
      const stored = JSON.stringify([own, await project.api.list(project.path("events"))]);
      const published = [history, stored, ...project.outputs, ...Object.values(filesUnder(cache))].join();
      const found = values.flatMap(tracesOf).filter((trace) => published.includes(trace));
      const around = (trace) => published.slice(Math.max(0, published.indexOf(trace) - 150)).slice(0, 200);
      expect(found.map(around)).toEqual([]);
    },
  };
}
