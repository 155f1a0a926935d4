import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ModelCluster } from "../../../src/model/index.ts";
import { headOf } from "../../../src/reconcile/commits/follower.ts";
import { repositoryOf, Source } from "../../../src/reconcile/commits/source.ts";
import { DEFAULT_SETTINGS } from "../../../src/reconcile/index.ts";
import { Journal } from "../../../src/reconcile/publish/journal.ts";
import { reconcileOn } from "../../../src/reconcile/run/once.ts";
import { TestRepository } from "../git.ts";
import { told } from "../manifests/shop.ts";

export function testRepository() {
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  return repo;
}

/** A real repository and one model, whose calls a test can count and replace. */
export function modelSite() {
  const repo = testRepository();
  const settings = { ...DEFAULT_SETTINGS, repo: repo.bare, cacheDir: join(repo.root, "cache"), simulate: true };
  const model = new ModelCluster({ source: "default" });
  const events = [];
  const writes = [];
  async function run(course = {}, overrides = {}) {
    writes.length = 0;
    events.length = 0;
    const cluster = new Proxy(model, {
      get: (_, method) =>
        model[method] &&
        ((...args) => {
          if (["perform", "acquire", "writeProgress"].includes(method)) writes.push(method);
          return overrides[method] ? overrides[method](...args) : model[method](...args);
        }),
    });
    const repository = await repositoryOf(settings);
    const listener = (event) => events.push(event);
    const source = new Source(repository, settings, { server: false });
    const journal = new Journal(repository, settings, course.rebind === true, listener);
    await journal.read();
    const result = await reconcileOn(
      { settings, course, cluster, source, journal, listener },
      await headOf(source, course),
    );
    return { ...result, told: told(result.steps) };
  }
  return { repo, settings, model, events, writes, run };
}
