import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { until } from "../support/cluster/index.ts";
import { git } from "../support/git.ts";
import { databaseChart } from "../support/manifests/database-chart.ts";
import { database } from "../support/manifests/shop.ts";
import { scratch } from "../support/pawl.ts";
import { chart, chartFiles, dataTemplate } from "../support/renderers.ts";
import { findTools, RENDERERS } from "../support/tools.ts";
import { addFiles, addHistory, addStatusCommits, YEAR } from "./bulk.ts";
import { measured } from "./command.ts";
import { atMost, scaled } from "./measure.ts";
import { openPage } from "./page.ts";
import { benchCluster, type Defer, type Project } from "./project.ts";
import { MANIFESTS } from "./repository.ts";
import { beside, type Run, sideBySide } from "./runs.ts";

const ROUNDS = 3;
const FILES = {
  ...MANIFESTS,
  "deploy/bus.json": JSON.stringify(chart({ path: "../charts/bus" })),
  ...chartFiles("charts/bus", { "a.yaml": dataTemplate("ConfigMap", "a: b") }),
  ".gitignore": "*.log\n",
};

/** Deploys the manifests, and installs a release with Helm for `adopt` to find. */
async function deployed(project: Project) {
  const { repository, sandbox } = project;
  await project.pawl(["reconcile", "--path", "deploy"]);
  const folder = scratch();
  mkdirSync(join(folder, "database/templates"), { recursive: true });
  for (const [path, text] of Object.entries(databaseChart())) writeFileSync(join(folder, path), text);
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: sandbox.kubeconfig };
  execFileSync("helm", ["install", "legacy", "./database", "-n", sandbox.namespace], { cwd: folder, env });
  await project.cluster.podReady(sandbox.namespace, "legacy-0");
  git(repository.work, "fetch", "-q");
  return project;
}

/** Gives it a pull request, behind which the branch has moved on, and brings the work tree up to date. */
function propose({ repository }: Project) {
  git(repository.work, "pull", "-q", "origin", "main");
  git(repository.work, "checkout", "-q", "-b", "proposal");
  repository.commit({ "deploy/db.yaml": database({ image: "db:2" }) });
  git(repository.work, "checkout", "-q", "main");
  repository.commit({ "README.md": "Manifests" });
  for (const place of [repository.bare, repository.work]) git(place, "pack-refs", "--all");
  git(repository.work, "fetch", "-q");
}

function settingsOf({ sandbox: { namespace, kubeconfig } }: Project) {
  const scope = { NAME: namespace, NAMESPACE: namespace, STATE_NAMESPACE: namespace };
  return { ...scope, KUBECONFIG: kubeconfig, PATH: "deploy", CACHE_DIR: scratch("cache") };
}

const prefixed = (prefix: string, settings: object) =>
  Object.fromEntries(Object.entries(settings).map(([name, value]) => [prefix + name, value]));

/** In the work tree, which is put back afterwards. The cache is empty. */
const here =
  (...args: string[]) =>
  async (project: Project) => {
    const run = await project.local(args, { env: prefixed("PAWL_", settingsOf(project)) });
    git(project.repository.work, "clean", "-fdq", "--", "deploy", ".github");
    git(project.repository.work, "checkout", "-q", "--", "deploy");
    return run;
  };

const byUrl =
  (...args: string[]) =>
  (project: Project) =>
    here(...args, "--repo", project.url)(project);

/** Until its first pass has converged. */
const daemon = (project: Project) =>
  measured(async (env) => {
    const started = await project.start(["run", "--listen", "0", "--path", "deploy"], { env, cache: scratch("cache") });
    await until("it to converge", () => /"status pushed"|"phase":"Converged"/.test(started.seen.stdout));
    started.child.kill("SIGTERM");
    return started;
  });

/** It posts no comment and no commit status, so it needs no forge. */
const action = (event: string) => (project: Project) => {
  const payload = join(scratch(), "event.json");
  const request = { number: 1, head: { sha: project.repository.tip("proposal") }, base: { ref: "main" } };
  writeFileSync(payload, JSON.stringify({ repository: { default_branch: "main" }, pull_request: request }));
  const { origin } = new URL(project.url);
  const job = {
    EVENT_NAME: event,
    EVENT_PATH: payload,
    REF: "refs/heads/main",
    REPOSITORY: "origin.git",
    SERVER_URL: origin,
    API_URL: origin,
  };
  const inputs = { ...settingsOf(project), COMMENT: "false", COMMIT_STATUS: "false" };
  return project.local(["action"], { env: { ...prefixed("GITHUB_", job), ...prefixed("PAWL_INPUT_", inputs) } });
};

const COMMANDS: Record<string, (project: Project) => Promise<Run>> = {
  "reconcile, by URL": byUrl("reconcile"),
  "run, by URL": daemon,
  "plan, by URL": byUrl("plan"),
  "plan --offline --merge-into, by URL": byUrl("plan", "--offline", "--ref", "proposal", "--merge-into", "main"),
  "status, by URL": byUrl("status"),
  "ui, by URL": (project) => openPage(project, ["--repo", project.url, "--cache-dir", scratch("cache")]),
  "the Action on a push": action("push"),
  "the Action on a pull request": action("pull_request"),
  validate: here("validate", "deploy"),
  plan: here("plan"),
  "plan --offline": here("plan", "--offline"),
  status: here("status"),
  ui: (project) => openPage(project, ["--repo", project.repository.work, "--cache-dir", scratch("cache")]),
  profile: here("profile"),
  check: here("check", "db"),
  wait: here("wait", "db"),
  op: here("op", "Restart", "db"),
  fold: here("fold"),
  adopt: here("adopt", "legacy"),
  "adopt --release": here("adopt", "--release", "legacy", "--no-profile"),
  init: here("init"),
  "init --daemon": here("init", "--daemon", "--image", "pawl:1", "--remote", "https://example.com/shop.git"),
  "suspend and resume": async (project) => (await here("suspend", "db")(project)) && here("resume", "db")(project),
  reconcile: here("reconcile"),
};

/** What follows `commands` on the command line chooses among them. */
export default async function commands(defer: Defer, names: string[]) {
  process.env.PATH = dirname((await findTools(RENDERERS)).helm) + delimiter + process.env.PATH;
  const cluster = await benchCluster(defer);
  const [small, large] = [await deployed(await cluster.project(FILES)), await deployed(await cluster.project(FILES))];
  await addFiles(large.repository, 1024);
  await addHistory(large.repository, scaled(20_000));
  // The cluster has kept up. Commits that it has yet to accept are all read, for the consent that they may give.
  await large.pawl(["reconcile", "--path", "deploy"]);
  await addStatusCommits(large.repository, large.statusBranch, YEAR);
  for (const project of [small, large]) propose(project);

  for (const [name, run] of Object.entries(COMMANDS)) {
    if (names.length > 0 && !names.some((wanted) => name.startsWith(wanted))) continue;
    const [ours, theirs] = await sideBySide(
      ROUNDS,
      () => run(large),
      () => run(small),
    );
    atMost(1.5, `${name}, in processor time against a small repository`, ours.cpu / theirs.cpu, beside(ours, theirs));
  }
}
