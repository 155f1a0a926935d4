import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { copyOfCheckout, repositoryOfCheckout, withDependencies } from "../support/checkout.ts";
import { at, sharedCluster, until } from "../support/cluster/index.ts";
import { git, TestRepository } from "../support/git.ts";
import { pawl, ROOT, scratch } from "../support/pawl.ts";
import { startGitea } from "../support/servers/gitea.ts";
import { announceSkip, findTools, MissingTools } from "../support/tools.ts";

const run = promisify(execFile);
const cluster = sharedCluster();
const ACTION = "YOUR_ORG/pawl@v1";
const programs = ["gitea", "act", "actionlint"];
const tools = await findTools({ programs, packages: programs }).catch((error) => {
  if (!(error instanceof MissingTools)) throw error;
  announceSkip("the GitHub Action's workflows", error.message);
});
const withTools = it.skipIf(!tools);

/** The files of the tag that `npm run release` makes. */
async function release(): Promise<string> {
  const [checkout, action] = [withDependencies(repositoryOfCheckout()), scratch("action")];
  await run(process.execPath, [".ci/release.mjs", "v1"], { cwd: checkout });
  git(checkout, "clone", "-q", "--branch", "v1", ".", action);
  return action;
}

/** This machine's settings for npm, which a runner's empty home lacks. */
function withRegistry() {
  const settings = Object.entries(process.env).filter(
    ([name]) => /^(npm_config_|node_extra_ca_certs)|_proxy$/i.test(name) && !/prefix$/i.test(name),
  );
  return {
    npm_config_cache: join(homedir(), ".npm"),
    npm_config_userconfig: join(homedir(), ".npmrc"),
    ...Object.fromEntries(settings),
  };
}

withTools(
  "the workflows of init, the example, the manual and the release pass actionlint, with the action's own inputs and outputs",
  async () => {
    const cwd = scratch("action");
    cpSync(join(ROOT, "action.yml"), join(cwd, "action.yml"));
    git(cwd, "init", "-q");
    await pawl(["init"], { cwd });
    cpSync(join(ROOT, "examples/environments/.github"), join(cwd, ".github"), { recursive: true });
    cpSync(join(ROOT, ".github"), join(cwd, ".github"), { recursive: true });
    const manual = readFileSync(join(ROOT, "docs/github-action.md"), "utf8");
    const steps = [...manual.matchAll(/^```yaml\n([^`]*)/gm)].flatMap(([, text]) => parse(text));
    const jobs = { manual: { "runs-on": "ubuntu-latest", steps } };
    writeFileSync(
      join(cwd, ".github/workflows/steps.yml"),
      stringify({ on: "push", jobs }).replaceAll("acme/pawl@v1", "./"),
    );
    const files = readdirSync(join(cwd, ".github/workflows")).map((name) => join(cwd, ".github/workflows", name));
    expect(files).toHaveLength(8);
    // actionlint knows the inputs of a local action only.
    for (const file of files) writeFileSync(file, readFileSync(file, "utf8").replaceAll(ACTION, "./"));
    expect((await run(tools.actionlint, [], { cwd })).stdout).toBe("");

    writeFileSync(files[0], readFileSync(files[0], "utf8").replace("kubeconfig:", "cubeconfig:"));
    await expect(run(tools.actionlint, [], { cwd })).rejects.toMatchObject({
      stdout: expect.stringContaining("cubeconfig"),
    });
  },
);

withTools(
  "init's workflows deploy on a push, comment on a pull request and correct drift on schedule",
  async () => {
    const gitea = await startGitea(tools.gitea);
    onTestFinished(gitea.stop);
    const { namespace, kubeconfig } = await cluster.sandbox("action");
    const repo = new TestRepository();
    onTestFinished(() => repo.remove());
    await gitea.api("POST", "/user/repos", { name: "ops", private: true, default_branch: "main" });
    const forge = (method: string, path: string, body?: unknown) => gitea.api(method, `/repos/shop/ops${path}`, body);
    git(repo.work, "remote", "set-url", "origin", `${gitea.url.replace("//", `//shop:${gitea.token}@`)}/shop/ops.git`);

    await pawl(["init", "--name", namespace], { cwd: repo.work });
    const workflow = (job: string) => join(repo.work, `.github/workflows/pawl-${namespace}-${job}.yml`);
    for (const job of ["plan", "apply", "drift"]) {
      // The cluster is shared with other tests.
      const scope = `with:\n          namespace: ${namespace}\n          state-namespace: ${namespace}`;
      writeFileSync(workflow(job), readFileSync(workflow(job), "utf8").replace("with:", scope));
    }
    const workload = readFileSync(join(repo.work, "deploy/workload.yaml"), "utf8");
    const first = repo.commit({});

    // One run builds the action from its source, and so needs a registry. The others run a release, and have none.
    const [source, released] = [copyOfCheckout(), await release()];

    async function act(event: string, payload = {}, action = released) {
      const home = scratch("runner");
      writeFileSync(join(home, "event.json"), JSON.stringify({ repository: { default_branch: "main" }, ...payload }));
      const secret = `KUBECONFIG_${namespace.toUpperCase().replaceAll("-", "_")}`;
      const variables = {
        GITHUB_SERVER_URL: gitea.url,
        GITHUB_API_URL: `${gitea.url}/api/v1`,
        GITHUB_REPOSITORY: "shop/ops",
      };
      const args = [
        ...[event, "--eventpath", join(home, "event.json"), "--platform", "ubuntu-latest=-self-hosted"],
        ...["--local-repository", `${ACTION}=${action}`, "--action-offline-mode", "--no-cache-server"],
        ...["--container-daemon-socket", "-"],
        ...["--secret", `GITHUB_TOKEN=${gitea.token}`],
        ...(event === "pull_request" ? [] : ["--secret", `${secret}=${readFileSync(kubeconfig, "utf8")}`]),
        ...Object.entries(variables).flatMap(([name, value]) => ["--env", `${name}=${value}`]),
      ];
      const env = {
        ...(action === source ? withRegistry() : { npm_config_offline: "true" }),
        PATH: process.env.PATH,
        HOME: home,
        NO_PROXY: "127.0.0.1",
        no_proxy: "127.0.0.1",
        ACT_DISABLE_VERSION_CHECK: "1",
      };
      const { code = 0, stdout, stderr } = await run(tools.act, args, { cwd: repo.work, env }).catch((error) => error);
      return { code, log: stdout + stderr };
    }
    const passes = async (...args: Parameters<typeof act>) => {
      const { code, log } = await act(...args);
      expect(code, log).toBe(0);
      return log;
    };
    const images = async () =>
      (await cluster.api.list(at("pods", namespace))).map((pod) => pod.spec.containers[0].image);

    expect(await passes("push", { ref: "refs/heads/main" }, source)).toContain("Converged");
    expect(await images()).toEqual(Array(3).fill("redis:7.4-alpine"));
    expect((await forge("GET", `/commits/${first}/status`)).statuses).toMatchObject([
      { context: `pawl/${namespace}`, status: "success" },
    ]);

    git(repo.work, "checkout", "-q", "-b", "upgrade");
    const invalid = repo.commit({ "deploy/workload.yaml": workload.replace("replicas:", "replikas:") });
    const { number } = await until("the pull request", () =>
      forge("POST", "/pulls", { head: "upgrade", base: "main", title: "Upgrade" }),
    );
    const pullRequest = async (head: string) => {
      await until("the pull request's head", async () =>
        git(repo.work, "ls-remote", "origin", `refs/pull/${number}/head`).startsWith(head),
      );
      return { number, pull_request: await forge("GET", `/pulls/${number}`) };
    };
    const refused = await act("pull_request", await pullRequest(invalid));
    expect(refused).toMatchObject({ code: 1, log: expect.stringContaining("file=deploy/workload.yaml,line=8") });
    const [comment] = await forge("GET", `/issues/${number}/comments`);
    expect(comment.body).toContain("replikas");

    const upgrade = repo.commit({ "deploy/workload.yaml": workload.replace("7.4-alpine", "8.0-alpine") });
    await passes("pull_request", await pullRequest(upgrade));
    expect(await forge("GET", `/issues/${number}/comments`)).toMatchObject([
      { id: comment.id, body: expect.stringMatching(/restart.*store-2.*store-1.*store-0.*redis:8.0-alpine/s) },
    ]);

    // The job runs late: its event and its work tree are those of the first commit.
    git(repo.work, "push", "-q", "origin", "upgrade:main");
    git(repo.work, "checkout", "-q", "main");
    const watcher = await cluster.watch(namespace);
    await passes("push", { ref: "refs/heads/main", after: first });
    await watcher.stop();
    expect(await images()).toEqual(Array(3).fill("redis:8.0-alpine"));
    expect([watcher.restarts("store"), watcher.mostDown("store")]).toEqual([["store-2", "store-1", "store-0"], 1]);

    await cluster.api.delete(at("services", namespace, "store-1"));
    await passes("schedule", { schedule: "7,37 * * * *" });
    expect(await cluster.api.get(at("services", namespace, "store-1"))).toBeDefined();
    git(repo.work, "fetch", "-q");
    const status = JSON.parse(git(repo.work, "show", `origin/pawl-status-${namespace}:status.json`));
    expect(status).toMatchObject({ commit: upgrade, phase: "Converged" });
  },
  600_000,
);
