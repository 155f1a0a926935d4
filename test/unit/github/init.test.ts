import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { git } from "../../support/git.ts";
import { pawl, ROOT, scratch } from "../../support/pawl.ts";

const workflow = (cwd: string, name: string) => parse(readFileSync(join(cwd, ".github/workflows", name), "utf8"));

it("writes a valid Workload with its schema, and workflows for the repository's branch", async () => {
  const cwd = scratch();
  git(cwd, "init", "-q", "-b", "trunk");
  const { code, stdout } = await pawl(["init"], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/replace YOUR_ORG\/pawl@v1: YOUR_ORG must become the GitHub user .* npm run release -- v1/);
  expect(await pawl(["validate"], { cwd })).toMatchObject({ code: 0, stderr: "" });

  const [, schema] = /\$schema=(.+)/.exec(readFileSync(join(cwd, "deploy/workload.yaml"), "utf8"));
  const json = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));
  expect(json(cwd, "deploy", schema)).toEqual(json(ROOT, "schemas/workload.schema.json"));

  const [plan, apply, drift] = ["plan", "apply", "drift"].map((job) => workflow(cwd, `pawl-${job}.yml`));
  expect(plan.permissions).toEqual({ contents: "read", "pull-requests": "write" });
  expect(JSON.stringify(plan)).not.toContain("secrets");
  expect(apply.on.push.branches).toEqual(["trunk"]);
  expect(drift.concurrency).toEqual(apply.concurrency);
});

it("overwrites nothing, and adds a second cluster beside the first", async () => {
  const cwd = scratch();
  await pawl(["init"], { cwd });
  writeFileSync(join(cwd, "deploy/workload.yaml"), "mine");
  const again = await pawl(["init"], { cwd });
  expect(again.stdout.match(/^(wrote|kept)/gm)).toEqual(Array(5).fill("kept"));
  expect(readFileSync(join(cwd, "deploy/workload.yaml"), "utf8")).toBe("mine");

  await pawl(["init", "--name", "eu-1", "--path", "clusters/eu/", "--action", "acme/pawl@v2"], { cwd });
  expect(workflow(cwd, "pawl-eu-1-apply.yml").jobs.apply.steps).toMatchObject([
    {
      uses: "acme/pawl@v2",
      with: { name: "eu-1", path: "clusters/eu", kubeconfig: expect.stringContaining("KUBECONFIG_EU_1") },
    },
  ]);
});

it.each([
  ["--path", "../outside"],
  ["--path", 'a"b'],
  ["--branch", "release*"],
  ["--action", "pawl"],
])("refuses %s %s, and writes nothing", async (flag, value) => {
  const cwd = scratch();
  expect(await pawl(["init", flag, value], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining(flag) });
  expect(readdirSync(cwd)).toEqual([]);
});
