import { describe, expect, it } from "vitest";
import { at, sharedCluster, until } from "../support/cluster/index.ts";
import { initDaemon } from "../support/daemon-manifests.ts";
import { TestRepository } from "../support/git.ts";
import { configMap, database, INVALID, shop, signed } from "../support/manifests/shop.ts";
import { scratch, startPawl } from "../support/pawl.ts";
import { serveGit } from "../support/servers/git-server.ts";

const cluster = sharedCluster();
const SECRET = "webhook-secret";

/** A repository over HTTP, and daemons that have the permissions that `pawl init --daemon` writes and no others. */
async function site(onTestFinished) {
  const repo = new TestRepository();
  const server = await serveGit(repo.root);
  onTestFinished(() => server.close().then(() => repo.remove()));
  const [namespace, state] = await Promise.all([cluster.namespace("daemon"), cluster.namespace("state")]);
  const hooks = "  hooks: {healthy: {exec: {command: [check]}}}\n";
  const sample = new TestRepository();
  sample.commit({ ...shop(), "db.yaml": database({ extra: hooks }) });
  const scope = ["--kubeconfig", cluster.kubeconfig, "--namespace", namespace, "--state-namespace", state];
  const { access } = await initDaemon(sample.work, [...scope, "--remote", server.url]).finally(() => sample.remove());
  for (const object of access) await cluster.api.apply(object);
  const user = await cluster.user(state, "pawl");
  await until("its permissions", () => user.api.list(at("nodes")));

  async function start(args = [], home = scratch()) {
    const flags = ["--kubeconfig", user.kubeconfig, "--namespace", namespace, "--state-namespace", state];
    const env = { HOME: home, PAWL_REPO: `${server.url}/origin.git`, PAWL_WEBHOOK_SECRET: SECRET };
    const started = await startPawl(["run", "--listen", "0", ...flags, ...args], { env });
    onTestFinished(({ task }) => {
      started.child.kill("SIGKILL");
      if (task.result.state === "fail") console.log(started.seen.output);
    });
    const log = () =>
      started.seen.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    const logged = (msg) => until(`"${msg}" in the log`, () => log().find((line) => line.msg === msg));
    const { url } = await logged("started");
    return { ...started, url, log, logged, metrics: async () => (await fetch(`${url}/metrics`)).text() };
  }
  const status = () => JSON.parse(repo.file("pawl-status", "status.json"));
  const published = (commit, phase = "Converged") =>
    until(`${commit} to be ${phase}`, () => status().commit === commit && status().phase === phase);
  const value = async (name) => (await cluster.api.get(at("configmaps", namespace, name)))?.data.value;
  const edit = (name) => cluster.api.patch(at("configmaps", namespace, name), { data: { value: "edited" } });
  return { repo, server, namespace, state, user, start, status, published, value, edit };
}

describe.concurrent("the daemon", () => {
  it("rolls out on a webhook while another Workload's hook hangs", async ({ onTestFinished }) => {
    const { repo, namespace, start, status } = await site(onTestFinished);
    const calls = await cluster.serveHooks(namespace, () => new Promise(() => {}));
    const extra = "  hooks: {healthy: {exec: {command: [check]}, timeoutSeconds: 600}}\n";
    repo.commit({ ...shop({ replicas: 2 }), "slow.yaml": database({ name: "slow", replicas: 1, extra }) });
    const daemon = await start(["--poll", "1h"]);
    const converged = `pawl_workload_phase{namespace="${namespace}",workload="db",phase="Converged"} 1`;
    await until("db and the hook", async () => (await daemon.metrics()).includes(converged) && calls.length > 0);

    const watcher = await cluster.watch(namespace);
    const commit = repo.commit({ "db.yaml": database({ replicas: 2, image: "db:2" }) });
    expect((await fetch(`${daemon.url}/webhook`, signed(SECRET))).status).toBe(202);
    await until("the rollout", () => status().commit === commit && status().workloads[0].phase === "Converged");
    await watcher.stop();
    expect(watcher.restarts("db")).toEqual(["db-1", "db-0"]);
    expect(watcher.mostDown("db")).toBe(1);
    expect(calls).toHaveLength(1);
    await until("an Event", async () =>
      (await cluster.api.list(at("events", namespace))).some(({ reason }) => reason === "Replace"),
    );

    daemon.child.kill("SIGTERM");
    expect(await daemon.result).toMatchObject({ code: 0, stderr: "" });
    expect(daemon.log().filter(({ status }) => status === "refused")).toEqual([]);
  });

  it("asks nothing of a quiet cluster, and upholds its commit through an outage of git and a restart", async ({
    onTestFinished,
  }) => {
    const { repo, server, user, start, status, published, value, edit } = await site(onTestFinished);
    const first = repo.commit({ "a.yaml": configMap("a") });
    const home = scratch();
    const daemon = await start(["--poll", "100ms", "--drift-interval", "100ms"], home);
    await published(first);
    const passes = async () => Number(/pawl_pass_duration_seconds_count (\d+)/.exec(await daemon.metrics())[1]);
    const [requests, before, tip] = [user.countRequests(), await passes(), repo.tip("pawl-status")];
    await until("five more passes", async () => (await passes()) >= before + 5);
    expect(requests().filter(({ resource, verb }) => resource !== "leases" && verb !== "watch")).toEqual([]);
    expect(repo.tip("pawl-status")).toBe(tip);

    server.intercept = (request) => Boolean(request.socket.destroy());
    await daemon.logged("trouble");
    await edit("a");
    await until("the correction", async () => (await value("a")) === "one");
    daemon.child.kill("SIGTERM");
    expect((await daemon.result).code).toBe(0);

    await edit("a");
    await start(["--poll", "100ms"], home);
    await until("the correction after a restart", async () => (await value("a")) === "one");
    const invalid = repo.commit({ "a.yaml": configMap("a", "two"), "bad.yaml": INVALID });
    server.intercept = undefined;
    await published(invalid, "Invalid");
    expect(status().upheld).toBe(first);
    await edit("a");
    await until("the correction under an invalid commit", async () => (await value("a")) === "one");
  });

  it("hands over to a standby, on SIGTERM and on SIGKILL", async ({ onTestFinished }) => {
    const { repo, start, value } = await site(onTestFinished);
    repo.commit({ "a.yaml": configMap("a") });
    let leader = await start(["--poll", "200ms"]);
    await until("the first commit", () => value("a"));
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      const standby = await start(["--poll", "200ms"]);
      await standby.logged("standing by");
      expect(await standby.metrics()).toContain("pawl_leader 0");
      expect((await fetch(`${standby.url}/readyz`)).status).toBe(200);
      leader.child.kill(signal);
      await leader.result;
      repo.commit({ "a.yaml": configMap("a", signal) });
      await until("the standby's write", async () => (await value("a")) === signal);
      expect(await standby.metrics()).toContain("pawl_leader 1");
      leader = standby;
    }
  });
});
