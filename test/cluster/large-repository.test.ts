import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, it, onTestFinished } from "vitest";
import { at, sharedCluster } from "../support/cluster/index.ts";
import { git } from "../support/git.ts";
import { configMap } from "../support/manifests/shop.ts";
import { pawl, scratch } from "../support/pawl.ts";
import { chart, chartFiles, dataTemplate, useRenderers } from "../support/renderers.ts";
import { issueCertificate, serveGit } from "../support/servers/git-server.ts";
import { startGitea } from "../support/servers/gitea.ts";
import { listen } from "../support/servers/listen.ts";
import { testRepository } from "../support/sites/model-site.ts";
import { announceSkip, findTools, MissingTools } from "../support/tools.ts";

useRenderers();
const cluster = sharedCluster();
const programs = ["gitea", "act", "actionlint"];
const tools = await findTools({ programs, packages: programs }).catch((error) => {
  if (!(error instanceof MissingTools)) throw error;
  announceSkip("fetching from Gitea", error.message);
});

/** Plain files, overlays and Charts under `deploy`, whose bases, charts and values lie elsewhere. */
function manifests(apps: number) {
  const each = (name: string) => ({
    [`deploy/${name}/plain/settings.yaml`]: configMap(`${name}-plain`),
    [`deploy/${name}/overlay/kustomization.yaml`]: `resources: [../../../bases/${name}]`,
    [`bases/${name}/kustomization.yaml`]: `resources: [${parts(apps)}]`,
    ...Object.fromEntries(parts(apps).map((part, n) => [`bases/${name}/${part}`, configMap(`${name}-base-${n}`)])),
    [`bases/${name}/unread.json`]: randomBytes(200_000),
    [`deploy/${name}/chart.json`]: JSON.stringify(
      chart({ path: `../../charts/${name}`, valuesFiles: [`../../values/${name}.yaml`] }, { name }),
    ),
    ...chartFiles(`charts/${name}`, {
      "a.yaml": dataTemplate("ConfigMap", "value: {{ .Values.value }}"),
      "_b.tpl": `{{/* ${name} */}}`,
    }),
    [`values/${name}.yaml`]: `value: of-${name}`,
    [`deploy/${name}/diagram.png`]: randomBytes(200_000),
  });
  return Object.assign(
    { "assets/video": randomBytes(2 ** 21) },
    ...Array.from({ length: apps }, (_, n) => each(`app${n}`)),
  );
}

const parts = (count: number) => Array.from({ length: count }, (_, n) => `part-${n}/map.yaml`);

const held = (cache: string) =>
  readdirSync(join(cache, "git-v2")).reduce((sum, name) => sum + statSync(join(cache, "git-v2", name)).size, 0);

it("takes as many requests for five applications as for one", async () => {
  const requestsFor = async (apps: number) => {
    const repo = testRepository();
    const server = await serveGit(repo.root);
    onTestFinished(server.close);
    repo.commit(manifests(apps));
    const flags = ["--repo", `${server.url}/origin.git`, "--path", "deploy"];
    expect(await pawl(["reconcile", "--simulate", ...flags])).toMatchObject({ code: 0 });
    return server.requests.length;
  };
  expect(await requestsFor(5)).toBe(await requestsFor(1));
});

it.skipIf(!tools)("fetches from Gitea only what manifests, bases and charts need, over https and ssh", async () => {
  const gitea = await startGitea(tools.gitea, { ssh: true });
  onTestFinished(gitea.stop);
  const repo = testRepository();
  await gitea.api("POST", "/user/repos", { name: "ops", private: true, default_branch: "main" });
  git(repo.work, "remote", "set-url", "origin", `${gitea.url.replace("//", `//shop:${gitea.token}@`)}/shop/ops.git`);
  repo.commit(manifests(2));

  const { caFile, tls } = issueCertificate(repo.root);
  const front = await listen(
    createServer(tls, (client) => {
      const onward = connect(Number(new URL(gitea.url).port), "127.0.0.1").on("error", () => client.destroy());
      client
        .on("error", () => onward.destroy())
        .pipe(onward)
        .pipe(client);
    }),
  );
  onTestFinished(front.close);
  const [key, known] = [join(repo.root, "key"), join(repo.root, "known")];
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  await gitea.api("POST", "/user/keys", { title: "pawl", key: readFileSync(`${key}.pub`, "utf8") });
  const ssh = `ssh -F none -i ${key} -o IdentitiesOnly=yes -o IdentityAgent=none -o UserKnownHostsFile=${known}`;
  const routes = {
    [`https://127.0.0.1:${front.port}/shop/ops.git`]: { PAWL_GIT_CA_FILE: caFile, PAWL_GIT_TOKEN: gitea.token },
    [`ssh://git@127.0.0.1:${gitea.sshPort}/shop/ops.git`]: {
      GIT_SSH_COMMAND: `${ssh} -o StrictHostKeyChecking=accept-new`,
    },
  };

  for (const [url, env] of Object.entries(routes)) {
    const { namespace, flags } = await cluster.sandbox("large");
    const cache = scratch("cache");
    const run = (command: string) =>
      pawl([command, "--repo", url, "--path", "deploy", "--cache-dir", cache, ...flags], {
        env: { ...env, PAWL_CACHE_KEY: "test" },
      });
    const values = async () =>
      Object.fromEntries(
        (await cluster.api.list(at("configmaps", namespace))).map(({ metadata, data }) => [metadata.name, data?.value]),
      );
    expect(await run("reconcile")).toMatchObject({ code: 0 });
    expect(await values()).toMatchObject({ "app1-plain": "one", "app1-base-1": "one", "app1-app": "of-app1" });

    const commit = repo.commit({ "values/app0.yaml": `value: ${namespace}`, "assets/video": randomBytes(2 ** 21) });
    expect(await run("reconcile")).toMatchObject({ code: 0 });
    expect(await values()).toMatchObject({ "app0-app": namespace });
    const status = await gitea.api("GET", `/repos/shop/ops/raw/status.json?ref=pawl-status-${namespace}`);
    expect(status).toMatchObject({ commit });
    expect(held(cache)).toBeLessThan(100_000);
  }
});
