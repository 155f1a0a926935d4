// The Nodes' network. It runs in new network and PID namespaces, which end with it, and starts each Node in them.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Api, at, isReady } from "../cluster/api.ts";
import { startDaemon } from "../daemon.ts";
import { serveDns } from "./dns.ts";
import { API_ADDRESS, commandFor, GATEWAY } from "./layout.ts";
import { relay, serveTunnel } from "./relay.ts";

const settings = JSON.parse(process.argv[2]);
const { dir, nodes } = settings;
const api = new Api(JSON.parse(readFileSync(join(dir, "harness.json"), "utf8")));
const ip = (...args: string[]) => execFileSync("ip", args, { stdio: "inherit" });

ip("link", "set", "lo", "up");
// A bridge with no address of its own takes a port's, and Pods lose it whenever that port goes.
ip("link", "add", "pods", "address", "02:00:00:00:00:01", "type", "bridge");
for (const { address } of nodes) ip("address", "add", `${address}/16`, "dev", "pods");
ip("address", "add", `${API_ADDRESS}/32`, "dev", "lo");
ip("link", "set", "pods", "up");

const port = Number(new URL(api.credentials.server).port);
await relay({ host: "127.0.0.1", port }, { path: join(dir, "apiserver.sock") });
await relay({ host: API_ADDRESS, port: 443 }, { path: join(dir, "apiserver.sock") });
// A test that listens on one of these sockets gives the Pods a git server.
for (const port of [22, 8443]) await relay({ host: API_ADDRESS, port }, { path: join(dir, `git-${port}.sock`) });
await serveTunnel(join(dir, "tunnel.sock"));
await serveDns(api, GATEWAY, new AbortController().signal);

// If a Node fails to start, this process ends with the Node's log.
await Promise.all(
  nodes.map((node) => {
    const args = ["--mount", "--uts", ...commandFor("inside.ts", { ...settings, node })];
    const daemon = startDaemon("unshare", args, join(dir, `${node.name}.log`));
    return daemon.ready(async () => isReady(await api.get(at("nodes", "", node.name))));
  }),
);
