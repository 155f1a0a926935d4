import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { copyOfCheckout, repositoryOfCheckout, withDependencies } from "../support/checkout.ts";
import { git } from "../support/git.ts";
import { ROOT, scratch } from "../support/pawl.ts";

const exec = promisify(execFile);
const run = async (cwd, program, ...args) => (await exec(program, args, { cwd })).stdout;

async function expectToServeThePage(command, cwd) {
  git(cwd, "init", "-q");
  const server = spawn(command, ["ui", "--listen", "0", "--cache-dir", scratch("cache")], { cwd });
  try {
    const [said] = await Promise.race([once(server.stdout, "data"), once(server.stderr, "data")]);
    expect(String(said)).toContain("The page is at");
    const [url] = /http\S+/.exec(said);
    const page = await (await fetch(url)).text();
    const files = page.match(/(?<=(src|href)=")[^"]+/g);
    expect(files).toContain("main.js");
    for (const file of files) expect((await fetch(new URL(file, url))).status, file).toBe(200);
  } finally {
    server.kill();
  }
}

async function expectToHaveItsProfiles(command, cwd) {
  const files = readdirSync(join(ROOT, "profiles")).filter((name) => name.endsWith(".yaml"));
  expect(files).toContain("etcd.yaml");
  for (const file of files) {
    const text = readFileSync(join(ROOT, "profiles", file), "utf8");
    expect(await run(cwd, command, "profile", basename(file, ".yaml"))).toBe(text);
  }
}

async function expectToInstall(specifier, ...flags) {
  const project = scratch("project");
  writeFileSync(join(project, "package.json"), "{}");
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...flags, specifier);
  expect(readdirSync(join(project, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["pawl"]);
  expect(existsSync(join(project, "node_modules/pawl/schemas/workload.schema.json"))).toBe(true);
  const command = join(project, "node_modules/.bin/pawl");
  expect(await run(project, command, "validate", "node_modules/pawl/examples/basic")).toContain("Valid: 1 Workload");
  expect(await run(project, command, "plan", "--offline", "--repo", "node_modules/pawl/examples/basic")).toContain(
    "web-2",
  );
  await expectToHaveItsProfiles(command, project);
  await expectToServeThePage(command, project);
}

describe.concurrent("a pawl that runs outside the checkout", { timeout: 600_000 }, () => {
  it("comes from npm pack", async () => {
    const checkout = withDependencies(copyOfCheckout());
    const tarball = (await run(checkout, "npm", "pack", "--silent")).trim();
    await expectToInstall(join(checkout, tarball));
  });

  it("comes from a git URL", async () => {
    await expectToInstall(`git+${pathToFileURL(repositoryOfCheckout())}`);
  });

  it("builds from what the daemon's Dockerfile copies", async () => {
    const stage = withDependencies(scratch("image"));
    const [build] = readFileSync(join(ROOT, "examples/daemon/Dockerfile"), "utf8").split("RUN npm run build");
    for (const [, sources] of build.matchAll(/^COPY (.+) \S+$/gm)) {
      for (const path of sources.split(" ")) cpSync(join(ROOT, path), join(stage, path), { recursive: true });
    }
    await run(stage, "npm", "run", "build");
    await expectToHaveItsProfiles(join(stage, "dist/pawl.js"), stage);
  });
});

describe("npm run release", () => {
  let checkout = "";
  let origin = "";
  const release = (...args) => run(checkout, "npm", "run", "--silent", "release", "--", ...args);
  const state = () => [git(checkout, "rev-parse", "HEAD"), git(checkout, "status", "--short", "--branch")];
  let before = [];

  beforeAll(async () => {
    checkout = withDependencies(repositoryOfCheckout());
    origin = scratch("origin");
    git(origin, "init", "-q", "--bare");
    git(checkout, "remote", "add", "origin", origin);
    before = state();
    await release("v1");
  });

  it("tags a child of HEAD, leaves the checkout as it was, and pushes nothing", () => {
    expect(git(checkout, "rev-parse", "v1^")).toBe(before[0]);
    expect(state()).toEqual(before);
    expect(git(origin, "for-each-ref")).toBe("");
  });

  it("refuses a tag that exists, a name that is none, and a tree that is dirty", async () => {
    await expect(release("v1")).rejects.toThrow("The tag v1 exists");
    await expect(release("--force")).rejects.toThrow("Name one tag");
    writeFileSync(join(checkout, "src/new.ts"), "");
    await expect(release()).rejects.toThrow("?? src/new.ts");
    git(checkout, "clean", "-qf", "src");
    appendFileSync(join(checkout, "action.yml"), "\n");
    await expect(release()).rejects.toThrow("M action.yml");
    git(checkout, "restore", "action.yml");
    expect(git(checkout, "tag")).toBe("v1");
  });

  it("gives a git URL that installs with no registry", async () => {
    await expectToInstall(`git+${pathToFileURL(checkout)}#v1`, "--offline", "--cache", scratch("npm"));
  });

  it("gives an Action whose steps run where there is no npm", async () => {
    const [action, bin, home] = [scratch("action"), scratch("bin"), scratch("runner")];
    git(checkout, "clone", "-q", "--branch", "v1", ".", action);
    for (const program of ["node", "git", "bash"]) {
      symlinkSync((await run(home, "sh", "-c", `command -v ${program}`)).trim(), join(bin, program));
    }
    const env = {
      PATH: bin,
      HOME: home,
      GITHUB_ACTION_PATH: action,
      GITHUB_EVENT_NAME: "push",
      GITHUB_REPOSITORY: "shop/ops",
      PAWL_INPUT_REPO: checkout,
      PAWL_INPUT_PATH: "examples/basic",
      PAWL_INPUT_SIMULATE: "true",
      PAWL_INPUT_COMMIT_STATUS: "false",
    };
    let log = "";
    for (const step of parse(readFileSync(join(action, "action.yml"), "utf8")).runs.steps) {
      log += (await exec("bash", ["--norc", "-ec", step.run], { cwd: home, env })).stdout;
    }
    expect(log).toContain("Converged");
  });
});
