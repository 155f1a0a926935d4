import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, it } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at, until } from "../support/cluster/index.ts";
import { documentOf } from "../support/documents.ts";
import { git } from "../support/git.ts";
import { etcdChart } from "../support/manifests/etcd-chart.ts";
import { containerCluster } from "../support/node/index.ts";
import { pawl, scratch, startPawl } from "../support/pawl.ts";
import { useRenderers } from "../support/renderers.ts";
import { gating } from "../support/sites/helm-site.ts";
import { etcd as system } from "../systems/etcd.ts";
import { Site } from "../systems/site.ts";
import { expectWhole } from "../systems/whole.ts";

useRenderers();
const cluster = containerCluster();
const THREE = ["etcd-0", "etcd-1", "etcd-2"];
const [, NEXT_IMAGE] = system.image.names;
const PASSWORD = "correct-horse-battery";
const SECRET = `{{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ .Values.password | default (dig "data" "password" "" $live | b64dec) | default (randAlphaNum 20) | b64enc }}
`;

describe("from helm install to an upgrade through the gate, with no file edited by hand", () => {
  const step = chapters();
  let etcd: Site;
  let daemon: Awaited<ReturnType<typeof startPawl>>;
  let watcher: Awaited<ReturnType<typeof cluster.watch>>;
  afterAll(() => etcd?.end());

  const here = (...args: string[]) => pawl([...args, ...etcd.sandbox.flags], { cwd: etcd.repository.work });
  function helm(...args: string[]) {
    const env = { PATH: process.env.PATH, HOME: scratch(), KUBECONFIG: etcd.sandbox.kubeconfig };
    return promisify(execFile)("helm", [...args, "--namespace", etcd.namespace], { cwd: etcd.repository.work, env });
  }
  const wait = () => pawl(["wait", `${etcd.namespace}/etcd`, "--kubeconfig", etcd.sandbox.kubeconfig]);

  step("helm install", async () => {
    etcd = await Site.open(cluster, system, "gated");
    etcd.repository.commit({ ...etcdChart("1.0.0"), "chart/templates/secret.yaml": SECRET, ".pawlignore": "chart\n" });
    await helm("install", "etcd", "./chart", `--set=replicaCount=3,password=${PASSWORD}`);
    await until("three members", () => etcd.clients.ready().length === 3);
    await etcd.startWriting();
    watcher = await cluster.watch(etcd.namespace);
  });

  step("pawl adopt --release finds the profile", async () => {
    const { workloads } = documentOf("adopt", await here("adopt", "--release", "etcd", "-o", "json"));
    expect(workloads).toMatchObject([{ name: "etcd", profile: { name: "etcd" } }]);
  });

  step("pawl check says that an instance could go down", async () => {
    const { code, stdout } = await here("check");
    expect(code, stdout).toBe(0);
    expect(stdout.match(/role +\w+/g).sort()).toEqual(
      ["follower", "follower", "leader"].map((role) => expect.stringContaining(role)),
    );
    expect(stdout).toMatch(/The programs of these hooks exist: .*switchover/);
  });

  step("the commit restarts nothing", async () => {
    etcd.repository.commit({});
    daemon = await startPawl([
      "run",
      "--listen",
      "0",
      "--poll",
      "1s",
      "--repo",
      etcd.repository.bare,
      ...etcd.sandbox.flags,
    ]);
    expect(await wait()).toMatchObject({ code: 0 });
    expect(watcher.deleted("pods")).toEqual([]);
  });

  step("helm upgrade passes the gate", async () => {
    await helm("upgrade", "etcd", "./chart", "--reuse-values", `--set=image=${NEXT_IMAGE}`);
    expect(await wait()).toMatchObject({ code: 0 });
    expect([watcher.restarts("etcd").sort(), watcher.mostDown("etcd")]).toEqual([THREE, 1]);
    await expectWhole(etcd, THREE);
  });

  step("the release moves to pawl with no restart, and git has never had the password", async () => {
    await daemon.child.kill("SIGTERM");
    await daemon.result;
    const { changes } = documentOf(
      "adopt",
      await here("adopt", "--release", "etcd", "--repository", "chart", "-o", "json"),
    );
    etcd.repository.commit({});
    expect([changes, (await etcd.reconcile()).deleted("pods")]).toEqual([[], []]);
    await expectWhole(etcd, THREE);
    expect(git(etcd.repository.bare, "log", "--all", "-p")).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}`));
  });
});

it("finds a misspelt program and a broken script with pawl check, and runs neither", async ({ onTestFinished }) => {
  const { namespace, flags } = await cluster.sandbox("check");
  onTestFinished(() => cluster.api.delete(at("namespaces", "", namespace)));
  const labels = { app: "db" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "db", image: "busybox:1.37" }] } };
  const spec = { selector: { matchLabels: labels }, template };
  await cluster.api.create(at("statefulsets", namespace), { metadata: { name: "db" }, spec });
  await cluster.podReady(namespace, "db-0");
  const exec = (...command: string[]) => ({ exec: { command } });
  const hooks = {
    healthy: exec("test", "!", "-e", "/ran"),
    beforeRestart: exec("tuoch", "/ran"),
    afterRestart: exec("sh", "-c", "touch /ran; if true; then"),
    beforeRollout: exec("sh", "-ec", "touch /ran && sleeep 1"),
  };
  const cwd = scratch();
  writeFileSync(join(cwd, "db.yaml"), JSON.stringify(gating({ hooks })));
  const check = async () => documentOf("check", await pawl(["check", "-o", "json", ...flags], { cwd })).workloads[0];
  expect((await check()).programs.filter(({ state }) => state !== "found")).toMatchObject([
    { hook: "beforeRollout", program: "sleeep", state: "missing" },
    { hook: "beforeRestart", program: "tuoch", state: "missing" },
    { hook: "afterRestart", program: "sh", state: "invalid" },
  ]);
  expect(await check()).toMatchObject({ ok: false, instances: [{ hooks: [{ ok: true }] }] });
});
