import { expect } from "vitest";
import { at, sharedCluster } from "../cluster/index.ts";
import { TestRepository } from "../git.ts";
import { pawl } from "../pawl.ts";

export const lines = (plan) => plan.steps.map(({ action, kind, name }) => `${action} ${kind} ${name}`);

/** A repository of plain objects, a namespace of its own on the shared cluster, and the built command between them. */
export async function plainProject(prefix: string, onFinished: (cleanup: () => void) => void) {
  const cluster = sharedCluster();
  const sandbox = await cluster.sandbox(prefix);
  const { namespace } = sandbox;
  const repository = new TestRepository();
  onFinished(() => repository.remove());
  const outputs: string[] = [];

  async function run(command: string, ...flags: string[]) {
    const result = await pawl([command, "--repo", repository.bare, ...sandbox.flags, ...flags]);
    outputs.push(result.output);
    return result;
  }

  return {
    ...sandbox,
    api: cluster.api,
    repository,
    /** Everything that pawl has printed. */
    outputs,
    run,
    path: (resource: string, name = "") => at(resource, namespace, name),
    get: (resource: string, name: string) => cluster.api.get(at(resource, namespace, name)),
    status: () => JSON.parse(repository.file(`pawl-status-${namespace}`, "status.json")),
    /** Commits these objects, or YAML documents, in place of all before. */
    declare(objects: (object | string)[], message?: string) {
      const documents = objects.map((object) => (typeof object === "string" ? object : JSON.stringify(object)));
      return repository.commit({ "all.yaml": documents.join("\n---\n") }, message);
    },
    async plan(...flags: string[]) {
      const { stdout, output } = await run("plan", "--ref", "main", "-o", "json", ...flags);
      expect(stdout, output).toMatch(/^\{/);
      return JSON.parse(stdout);
    },
    async reconcile(code = 0, ...flags: string[]) {
      const result = await run("reconcile", "--timeout", "60s", ...flags);
      expect(result.code, result.output).toBe(code);
      return result.output;
    },
    /** A pass that must find nothing to do. Returns its requests. */
    async quietPass() {
      const requests = sandbox.countRequests();
      await this.reconcile();
      expect(requests().filter(({ write, resource }) => write && resource !== "leases")).toEqual([]);
      return requests();
    },
  };
}
