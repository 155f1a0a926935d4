import { expect, it } from "vitest";
import { parse } from "yaml";
import { deployment } from "../support/manifests/plain-objects.ts";
import { configMap, database } from "../support/manifests/shop.ts";
import { modelSite } from "../support/sites/model-site.ts";

function workload(name: string, wave: number, image: string, spec = {}) {
  const manifest = parse(database({ name, image, replicas: 1 }));
  const metadata = { name, annotations: { "pawl.dev/wave": `${wave}` } };
  return { [`${name}.json`]: JSON.stringify({ ...manifest, metadata, spec: { ...manifest.spec, ...spec } }) };
}

async function deployed(files) {
  const site = modelSite();
  site.repo.commit({ "settings.yaml": configMap("settings"), ...files });
  expect((await site.run()).exitCode).toBe(0);
  return site;
}

it("changes a Workload only once the one in an earlier wave has converged", async () => {
  const both = (image: string, first = image) => ({ ...workload("z", 1, first), ...workload("a", 2, image) });
  const { repo, run } = await deployed(both("db:1"));
  repo.commit(both("db:2", "broken"));
  expect(await run()).toMatchObject({ exitCode: 1, told: ["Replace z-0"] });
  repo.commit(both("db:2"));
  expect(await run()).toMatchObject({ exitCode: 0, told: ["Replace z-0", "Replace a-0"] });
});

it("does not wait for dependents in an earlier wave that its own upgrade has paused", async () => {
  const rollout = { rules: [{ path: "template.spec.containers[db].image", strategy: "PauseAndDrain" }] };
  const { repo, run } = await deployed({
    "web.json": JSON.stringify(
      deployment("web", { spec: { replicas: 1 }, annotations: { "pawl.dev/depends-on": "db" } }),
    ),
    ...workload("reader", 0, "db:1", { dependsOn: ["db"] }),
    ...workload("db", 1, "db:1", { rollout }),
  });
  repo.commit(workload("db", 1, "db:2", { rollout }));
  const { exitCode, told } = await run();
  expect(exitCode).toBe(0);
  expect(told.filter((step) => /^(Pause|Replace)/.test(step))).toHaveLength(3);
});
