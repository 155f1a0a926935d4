import { mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { createProgram } from "../../../src/cli/program.ts";
import { runAction } from "../../../src/github/index.ts";
import { inputVariable, readInputs } from "../../../src/github/inputs.ts";
import { readJob } from "../../../src/github/job.ts";
import { Runner } from "../../../src/github/runner.ts";
import { sampleWorkload } from "../../../src/install/workflows.ts";
import { git, TestRepository } from "../../support/git.ts";
import { ROOT } from "../../support/pawl.ts";
import { serveGit } from "../../support/servers/git-server.ts";
import { serveGitHub } from "./server.ts";

const manifest = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
const WORKLOAD = sampleWorkload("schema.json");
const UPGRADED = WORKLOAD.replace("7.4-alpine", "8.0-alpine");
const configMap = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;

const variables = (inputs: Record<string, string>) =>
  Object.fromEntries(Object.entries(inputs).map(([name, value]) => [inputVariable(name), value]));

/** A repository behind real git, GitHub's API, and the model for a cluster. */
async function setUp() {
  const origin = new TestRepository();
  onTestFinished(() => origin.remove());
  mkdirSync(join(origin.root, "shop"));
  symlinkSync(origin.bare, join(origin.root, "shop/ops"));
  const server = await serveGit(origin.root, { token: "token" });
  onTestFinished(server.close);
  const github = await serveGitHub();
  const first = origin.commit({ "store.yaml": WORKLOAD, "extra.yaml": configMap("extra") });

  async function run(event: string, { inputs = {}, payload = {}, env = {} } = {}) {
    const folder = mkdtempSync(join(origin.root, "job-"));
    const file = (name: string, text = "") => {
      writeFileSync(join(folder, name), text);
      return join(folder, name);
    };
    let log = "";
    const code = await runAction(
      {
        GITHUB_EVENT_NAME: event,
        GITHUB_EVENT_PATH: file("event", JSON.stringify({ repository: { default_branch: "main" }, ...payload })),
        GITHUB_REPOSITORY: "shop/ops",
        GITHUB_SERVER_URL: server.url,
        GITHUB_API_URL: github.url,
        GITHUB_RUN_ID: "1",
        GITHUB_OUTPUT: file("outputs"),
        GITHUB_STEP_SUMMARY: file("summary"),
        RUNNER_TEMP: folder,
        HOME: origin.root,
        ...variables({ token: "token", simulate: "true", "cache-dir": join(origin.root, "cache"), ...inputs }),
        ...env,
      },
      (text) => {
        log += text;
      },
    );
    const blocks = readFileSync(join(folder, "outputs"), "utf8").matchAll(/^([\w-]+)<<(.+)\n([\s\S]*?)\n\2$/gm);
    const outputs = Object.fromEntries([...blocks].map(([, name, , value]) => [name, value]));
    return { code, log, outputs, folder, summary: readFileSync(join(folder, "summary"), "utf8") };
  }

  function propose(files: Record<string, string | null>) {
    git(origin.work, "checkout", "-q", "-B", "topic", "main");
    github.head = origin.commit(files);
    git(origin.work, "checkout", "-q", "main");
    const payload = { pull_request: { number: 7, head: { sha: github.head }, base: { ref: "main" } } };
    return (options = {}) => run("pull_request", { payload, ...options });
  }
  return { origin, github, first, run, propose };
}

describe("a pull request", () => {
  it("gets the plan of its merge as a comment, a summary and outputs", async () => {
    const { origin, github, run, propose } = await setUp();
    const plan = propose({ "store.yaml": UPGRADED });
    origin.commit({ "later.yaml": configMap("later") });
    await run("push");
    const { code, outputs, summary } = await plan();
    expect(code).toBe(0);
    expect(outputs).toMatchObject({ changes: "true", destructive: "false", phase: "Converged", commit: github.head });
    const { steps } = JSON.parse(outputs.plan);
    expect(steps.filter(({ action }) => action === "Replace").map(({ instance }) => instance)).toEqual([
      "store-2",
      "store-1",
      "store-0",
    ]);
    expect(outputs.plan).not.toContain("later");
    expect(readFileSync(outputs["plan-file"], "utf8").trimEnd()).toBe(outputs.plan);
    expect(summary).toContain("redis:8.0-alpine");
    expect(github.comments.map(({ body }) => body)).toEqual([`<!-- pawl plan: default -->\n${summary}`]);

    expect((await propose({ "extra.yaml": null })()).outputs.destructive).toBe("true");
    await propose({ "extra.yaml": null })({ inputs: { name: "other" } });
    expect(github.comments).toHaveLength(2);
  });

  it("fails on an invalid manifest, with an annotation on its line", async () => {
    const { propose } = await setUp();
    const { code, log, outputs } = await propose({ "store.yaml": WORKLOAD.replace("replicas:", "replikas:") })();
    expect([code, outputs.phase]).toEqual([1, "Invalid"]);
    expect(log).toMatch(/^::error file=store.yaml,line=8,col=3,title=pawl UnknownField::.*replikas/m);
  });

  it("from a fork passes, with its plan in the summary", async () => {
    const { github, propose } = await setUp();
    github.readOnly = true;
    const { code, log, summary } = await propose({ "store.yaml": UPGRADED })();
    expect(code).toBe(0);
    expect(log).toMatch(/^::warning .*only in the job summary.*pull-requests: write/m);
    expect(summary).toContain("store-0");
  });

  it("loses its old plan when no new one can be made", async () => {
    const { origin, github, propose } = await setUp();
    const plan = propose({ "store.yaml": UPGRADED });
    await plan();
    origin.commit({ "store.yaml": WORKLOAD.replace("7.4-alpine", "6") });
    expect((await plan()).code).toBe(1);
    expect(github.comments.map(({ body }) => body)).toEqual([
      expect.stringMatching(/could not make a plan.*both changed store.yaml/s),
    ]);
  });

  it("builds on GitHub's trial merge, which has followed a rename", async () => {
    const { origin, github, propose } = await setUp();
    const plan = propose({ "store.yaml": UPGRADED });
    origin.commit({ "store.yaml": null, "moved.yaml": WORKLOAD });
    git(origin.work, "checkout", "-q", "--detach");
    git(origin.work, "merge", "-m", "Trial", "topic");
    git(origin.work, "push", "-q", "origin", "HEAD:refs/pull/7/merge");
    const env = { GITHUB_REF: "refs/pull/7/merge", GITHUB_SHA: git(origin.work, "rev-parse", "HEAD") };
    const { code, outputs } = await plan({ env });
    expect([code, outputs.commit]).toEqual([0, github.head]);
  });
});

describe("a reconcile", () => {
  it("follows the tip when its job is late, and sets one commit status", async () => {
    const { origin, github, first, run } = await setUp();
    const tip = origin.commit({ "store.yaml": UPGRADED });
    const { code, outputs, summary } = await run("push", { env: { GITHUB_SHA: first } });
    expect([code, outputs]).toEqual([0, { changes: "true", destructive: "false", phase: "Converged", commit: tip }]);
    expect(summary).toContain("Converged");
    expect((await run("schedule")).outputs.changes).toBe("false");
    expect(github.statuses).toMatchObject([{ commit: tip, state: "success", context: "pawl/default/simulated" }]);
  });

  it("can be pinned to a commit, which the schedule upholds and an old job cannot undo", async () => {
    const { origin, first, run } = await setUp();
    const approved = origin.commit({ "store.yaml": UPGRADED });
    origin.commit({ "later.yaml": configMap("later") });
    expect((await run("push", { inputs: { ref: approved } })).outputs.commit).toBe(approved);
    expect((await run("schedule", { inputs: { "no-advance": "true" } })).outputs.commit).toBe(approved);
    expect(await run("push", { inputs: { ref: first } })).toMatchObject({
      code: 1,
      log: expect.stringContaining("older"),
    });
  });

  it("fails, and marks the commit, when the rollout stalls", async () => {
    const { origin, github, run } = await setUp();
    origin.commit({ "store.yaml": WORKLOAD.replace("7.4-alpine", "broken") });
    const { code, outputs } = await run("workflow_dispatch");
    expect([code, outputs.phase, github.statuses[0].state]).toEqual([1, "Stalled", "failure"]);
  });

  it("fails when the forge refuses the status branch", async () => {
    const { origin, run } = await setUp();
    writeFileSync(join(origin.bare, "hooks/pre-receive"), "#!/bin/sh\necho protected >&2\nexit 1\n", { mode: 0o755 });
    const { code, log, outputs } = await run("push");
    expect([code, outputs.phase]).toEqual([1, "Converged"]);
    expect(log).toMatch(/^::warning .*StatusNotPushed::.*protected.*^::error .*status branch cannot be pushed/ms);
  });

  it("warns of a push to a branch that it does not follow, and leaves no kubeconfig behind", async () => {
    const { run } = await setUp();
    const inputs = { kubeconfig: "apiVersion: v1\nkind: Config" };
    const { log, folder } = await run("push", { inputs, env: { GITHUB_REF: "refs/heads/staging" } });
    expect(log).toContain("This push is to staging, but pawl follows main");
    expect(readdirSync(folder)).toEqual(["event", "outputs", "summary"]);
  });
});

it.each([
  ["release", {}, 'Set the input "mode"'],
  ["push", { "allow-prune": "yes" }, 'The input "allow-prune" is invalid. Write true or false.'],
  ["push", { timeout: "10" }, 'The input "timeout" is invalid.'],
  ["push", { token: "wrong" }, "not allowed to read"],
  ["pull_request", {}, "lacks the pull request's number"],
])("gives one error for %s with %j", async (event, inputs, message) => {
  const { code, log } = await (await setUp()).run(event, { inputs });
  expect(code).toBe(1);
  expect(log.match(/^::error.*/gm)).toEqual([expect.stringContaining(message)]);
});

it("keeps within the ten annotations of a severity that a step shows", () => {
  const lines = [];
  new Runner({}, (text) => lines.push(text)).annotate(Array(12).fill({ severity: "error", code: "X", message: "m" }));
  expect(lines).toHaveLength(8);
  expect(lines.at(-1)).toContain("5 more errors");
});

it("lets no text issue a workflow command", () => {
  let log = "";
  const runner = new Runner({}, (text) => {
    log += text;
  });
  runner.log("a\n::add-mask::b");
  runner.annotate([
    { severity: "error", code: "X", message: "100%\n::stop-commands::c", file: "a,line=9::b\n.yaml", line: 2 },
  ]);
  expect(log.split("\n")).toEqual([
    "a",
    "\\::add-mask::b",
    "::error file=a%2Cline=9%3A%3Ab%0A.yaml,line=2,title=pawl X::100%25%0A\\::stop-commands::c",
    "",
  ]);
});

describe("action.yml", () => {
  const names = Object.keys(manifest.inputs);

  it("passes every input through the environment, and none through a shell", () => {
    const passed = Object.fromEntries(names.map((name) => [name, `\${{ inputs.${name} }}`]));
    expect(manifest.runs.steps.at(-1).env).toEqual(variables(passed));
    for (const step of manifest.runs.steps) expect(step.run).not.toContain("${{");
  });

  it("has the inputs and defaults that the code has", async () => {
    const job = await readJob({ GITHUB_EVENT_NAME: "push", GITHUB_REPOSITORY: "shop/ops" });
    const read = new Set();
    const bare = readInputs(new Proxy({}, { get: (_, name) => void read.add(name) }), job);
    expect(read).toEqual(new Set(names.map(inputVariable)));
    const defaults = Object.fromEntries(names.map((name) => [name, manifest.inputs[name].default]));
    expect(readInputs(variables({ ...defaults, token: "" }), job)).toMatchObject({
      ...bare,
      course: { ...bare.course, drift: "correct" },
    });
  });

  it("is what the manual describes", () => {
    const manual = readFileSync(join(ROOT, "docs/github-action.md"), "utf8");
    const asFlags = /of the same name:([^.]+)/.exec(manual)[1].match(/[a-z-]+/g);
    const { options } = createProgram().commands.find((command) => command.name() === "reconcile");
    for (const name of asFlags) {
      const flag = options.find(({ long }) => long === `--${name}`);
      expect(flag, name).toBeDefined();
      expect(manifest.inputs[name].default, name).toBe(flag.required ? flag.defaultValue : "false");
    }
    const listed = (pattern) => pattern.exec(manual)[1].match(/(?<=`)[a-z-]+(?=`)/g);
    expect(listed(/the\s+rest:([^.]+)/)).toEqual(
      Object.keys(manifest.inputs).filter((name) => !asFlags.includes(name)),
    );
    expect(listed(/describes\s(`[^.]+)/)).toEqual(Object.keys(manifest.outputs));
  });
});
