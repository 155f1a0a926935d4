import { once } from "node:events";
import { describe, expect, it } from "vitest";
import WebSocket from "ws";
import { at, isReady, sharedCluster, until } from "../support/cluster/index.ts";
import { isBefore } from "../support/tools.ts";

const cluster = sharedCluster();

function statefulSet(name, image = "db:1") {
  const labels = { "pawl.dev/workload": "db", "pawl.dev/instance": name };
  const container = { name: "db", image, resources: { requests: { cpu: "100m" } } };
  return {
    metadata: { name, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
  };
}

async function running(...names) {
  const namespace = await cluster.namespace("harness");
  for (const name of names) await cluster.api.create(at("statefulsets", namespace), statefulSet(name));
  const pods = await Promise.all(names.map((name) => cluster.podReady(namespace, `${name}-0`)));
  return { namespace, pods };
}

describe.concurrent("the test cluster", () => {
  it("lets the watcher tell one instance down from two", async () => {
    const { namespace } = await running("db-0", "db-1", "db-2");
    const watcher = await cluster.watch(namespace);
    const restart = async (name) => {
      const { metadata } = await cluster.api.delete(at("pods", namespace, name));
      await until("a new Pod", async () => (await cluster.podReady(namespace, name)).metadata.uid !== metadata.uid);
    };
    await cluster.api.delete(at("statefulsets", namespace, "db-2"));
    await restart("db-1-0");
    await restart("db-0-0");
    await watcher.sync();
    expect(watcher.restarts("db")).toEqual(["db-1", "db-0"]);
    expect(watcher.mostDown("db")).toBe(1);

    await cluster.setPod(namespace, "db-0-0", { ready: false });
    await until("db-0 to be down", async () => !isReady(await cluster.api.get(at("pods", namespace, "db-0-0"))));
    await restart("db-1-0");
    expect((await watcher.stop()).mostDown("db")).toBe(2);
  });

  it("never starts a broken image", async () => {
    const namespace = await cluster.namespace("harness");
    await cluster.api.create(at("statefulsets", namespace), statefulSet("db-0", "db:broken"));
    const [status] = await until(
      "a status",
      async () => (await cluster.api.get(at("pods", namespace, "db-0-0"))).status.containerStatuses,
    );
    expect(status).toMatchObject({ ready: false, state: { waiting: { reason: "ImagePullBackOff" } } });
  });

  it.skipIf(isBefore("1.33"))("defers a resize, then carries it out", async () => {
    const { namespace } = await running("db-0");
    const path = at("pods", namespace, "db-0-0");
    const status = async () => (await cluster.api.get(path)).status;
    const pending = async () => (await status()).conditions.find(({ type }) => type === "PodResizePending");
    await cluster.setPod(namespace, "db-0-0", { resize: "Deferred" });
    const spec = { containers: [{ name: "db", resources: { requests: { cpu: "200m" } } }] };
    await cluster.api.request("PATCH", `${path}/resize`, { spec }, "application/strategic-merge-patch+json");
    expect(await until("the refusal", pending)).toMatchObject({ reason: "Deferred" });
    await cluster.setPod(namespace, "db-0-0", {});
    await until("the resize", async () => !(await pending()));
    expect((await status()).containerStatuses[0].resources.requests.cpu).toBe("200m");
  });

  it("provisions, expands and deletes a volume", async () => {
    const namespace = await cluster.namespace("harness");
    const path = at("persistentvolumeclaims", namespace, "data");
    const holds = (size) => until(size, async () => (await cluster.api.get(path)).status.capacity.storage === size);
    await cluster.api.create(at("persistentvolumeclaims", namespace), {
      metadata: { name: "data" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    await holds("1Gi");
    const { spec } = await cluster.api.patch(path, { spec: { resources: { requests: { storage: "2Gi" } } } });
    await holds("2Gi");
    expect(spec.storageClassName).toBe("standard");
    await cluster.api.delete(path);
    await until("the volume to go", async () => !(await cluster.api.get(at("persistentvolumes", "", spec.volumeName))));
  });

  it("serves hooks through the API server", async () => {
    const { namespace } = await running("db-0");
    const calls = await cluster.serveHooks(namespace, (call) => (call.path ? "leader" : { stdout: "no", exitCode: 3 }));
    expect(await cluster.api.request("GET", `${at("pods", namespace, "db-0-0:8080")}/proxy/role`)).toBe("leader");

    const { server, ca, token } = cluster.api.credentials;
    const url = `${server}${at("pods", namespace, "db-0-0")}/exec?stdout=true&command=dbctl&command=a%20b`;
    const protocols = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
    const socket = new WebSocket(url, protocols, { ca, headers: { authorization: `Bearer ${token}` } });
    const streams = ["", "", "", ""];
    socket.on("message", (frame) => {
      streams[frame[0]] += frame.subarray(1);
    });
    await once(socket, "close");
    expect(streams[1]).toBe("no");
    expect(JSON.parse(streams[3]).details.causes).toEqual([{ reason: "ExitCode", message: "3" }]);
    expect(calls).toMatchObject([
      { type: "http", instance: "db-0", port: 8080, path: "/role" },
      { type: "exec", container: "db", command: ["dbctl", "a b"] },
    ]);
  });

  it("enforces RBAC and counts each user's requests", async () => {
    const { namespace, api, countRequests } = await cluster.sandbox("harness");
    const requests = countRequests();
    const stranger = await cluster.user(namespace, "stranger");
    await expect(stranger.api.list(at("pods", namespace))).rejects.toMatchObject({ code: 403 });
    await api.create(at("configmaps", namespace), { metadata: { name: "one" } });
    expect(requests()).toMatchObject([{ verb: "create", resource: "configmaps", write: true }]);
  });
});
