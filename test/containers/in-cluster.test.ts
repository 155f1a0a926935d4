import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { at } from "../support/cluster/index.ts";
import { TestRepository } from "../support/git.ts";
import { configMap } from "../support/manifests/shop.ts";
import { containerCluster } from "../support/node/index.ts";
import { builtCommand, scratch } from "../support/pawl.ts";

const cluster = containerCluster();
/** What a kubelet would mount, in a mount namespace that only this process has. */
const AS_IN_A_POD = `set -e
mount -t tmpfs none /var/run
mkdir -p /var/run/secrets/kubernetes.io
cp -r "$0" /var/run/secrets/kubernetes.io/serviceaccount
exec "$@"`;

it("uses its service account where there is no kubeconfig", async () => {
  const { namespace, api, flags, countRequests } = await cluster.sandbox("in-cluster");
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  repo.commit({ "a.yaml": configMap("a") });
  const [account, home, server] = [scratch("account"), scratch("home"), new URL(api.credentials.server)];
  const files = { token: api.credentials.token, "ca.crt": api.credentials.ca, namespace };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(account, name), text);

  const requests = countRequests();
  const pawl = [process.execPath, await builtCommand(), "reconcile", "--repo", repo.bare, ...flags.slice(2)];
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    KUBERNETES_SERVICE_HOST: server.hostname,
    KUBERNETES_SERVICE_PORT: server.port,
  };
  await promisify(execFile)("unshare", ["--mount", "sh", "-c", AS_IN_A_POD, account, ...pawl], { env });
  expect(await api.get(at("configmaps", namespace, "a"))).toBeDefined();
  expect(requests().filter(({ write, name }) => write && name === "a")).toHaveLength(1);
});
