import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { connect } from "../../../src/kubernetes/index.ts";
import { at, startCluster, until } from "../../support/cluster/index.ts";
import { scratch } from "../../support/pawl.ts";
import { adapter, declared, desiring, plane, RECORD, setChange, VOLUME } from "./fixtures.ts";
import { startRelay } from "./relay.ts";

const { api } = plane;
const HOUR = 3_600_000;

async function relayed(t, options = {}) {
  const box = await plane.sandbox("wire");
  const relay = await startRelay(t, box.api.credentials);
  return { relay, ...(await adapter(t, { box, kubeconfig: relay.kubeconfig, ...options })) };
}

const addService = (namespace, name, through = api) =>
  through.create(at("services", namespace), { metadata: { name }, spec: { clusterIP: "None" } });
const isServices = ({ path }) => path.endsWith("/services");
const watching = (relay) =>
  until("the watch", () => relay.requests.some((each) => isServices(each) && each.query.watch));

describe.concurrent("lists and watches", () => {
  test("a list is paged, starts again when its pages expire, and is unreadable when one fails", async (t) => {
    const { namespace, relay, observe } = await relayed(t, { watch: false });
    const labels = { "pawl.dev/source": "ours", "pawl.dev/workload": "db" };
    for (let batch = 0; batch < 11; batch++) {
      const names = Array.from({ length: 46 }, (_, index) => `copy-${batch}-${index}`);
      const metadata = (name) => ({ name, labels, annotations: { "pawl.dev/copy-of": "x" } });
      await Promise.all(names.map((name) => api.create(at("secrets", namespace), { metadata: metadata(name) })));
    }
    let expired = 0;
    relay.intercept = ({ query }) => query.continue && expired++ === 0 && { status: 410 };
    expect(Object.keys((await observe()).copies)).toHaveLength(506);
    expect(expired).toBe(2);

    relay.intercept = (request) =>
      isServices(request) && { status: 200, body: { items: [], metadata: { continue: "x" } } };
    const firstPage = relay.intercept;
    relay.intercept = (request) =>
      request.query.continue === "x" ? { status: 400, body: { message: "no" } } : firstPage(request);
    expect((await observe()).unreadable).toBe(`cannot list services in ${namespace}: no`);
  });

  test("an observation shows every write although no watch has", async (t) => {
    const { namespace, relay, must, observe, start } = await relayed(t);
    const { pods, sets } = await start(0);
    await plane.setPod(namespace, "*", { holdDeletion: true });
    relay.muted = true;
    await must({ type: "WriteRecord", record: RECORD });
    await must({ type: "ApplyService", instance: "db-0" });
    await must({ type: "EvictPod", instance: "db-0", uid: pods["db-0"].uid });
    await must({ type: "DeleteSet", instance: "db-0", uid: sets["db-0"].uid });
    const lists = relay.requests.length;
    const after = await observe();
    expect(after).toMatchObject({ record: RECORD, services: { "db-0": {} }, pods: { "db-0": { terminating: true } } });
    expect(after.sets).toEqual({});
    expect(relay.requests.slice(lists).filter(({ query }) => !query.watch)).toEqual([]);
  });

  test("a quiet cluster costs no request, a heartbeat wakes nobody, and a change does", async (t) => {
    const { namespace, relay, cluster, observe } = await relayed(t, { workload: { mode: "Daemon" } });
    await observe();
    const count = (watch) => relay.requests.filter(({ query }) => (watch ? query.watch : query.limit)).length;
    await until("every watch", () => count(true) === count(false));
    const before = relay.requests.length;
    let beats = 0;
    // Controllers are still furnishing the new namespace, and each of their writes is a real change.
    await until("a heartbeat that wakes nobody", async () => {
      const first = await observe();
      const heartbeat = {
        status: { conditions: [{ type: "Ready", lastHeartbeatTime: new Date(++beats * 1000).toISOString() }] },
      };
      const path = `${at("nodes", "", "node-c")}/status`;
      await api.request("PATCH", path, heartbeat, "application/strategic-merge-patch+json");
      const patience = AbortSignal.timeout(300);
      await cluster.waitForChange(Date.now() + HOUR, patience);
      return patience.aborted && (await observe()) === first;
    });
    for (let pass = 0; pass < 200; pass++) await observe();
    expect(relay.requests.slice(before)).toEqual([]);

    const woken = cluster.waitForChange(Date.now() + HOUR);
    await addService(namespace, "db-0");
    await woken;
    expect((await observe()).taken).toEqual(["Service/db-0"]);
    await cluster.waitForChange(Date.now() + HOUR, AbortSignal.abort());
  });

  test("a watch that is slow to open is waited for, and not given up for another list", async (t) => {
    const { relay, observe } = await relayed(t);
    relay.intercept = ({ query }) => query.watch && sleep(2_500);
    await observe();
    await sleep(1_200);
    await observe();
    expect(relay.requests.filter((each) => isServices(each) && !each.query.watch)).toHaveLength(1);
  });

  test("a watch goes on after a reset, and lists again after a 410", async (t) => {
    const { namespace, relay, observe, seen } = await relayed(t);
    await observe();
    await watching(relay);
    relay.resetWatches();
    await addService(namespace, "db-0");
    await seen("the first Service", ({ taken }) => taken.includes("Service/db-0"));

    relay.muted = true;
    await api.delete(at("services", namespace, "db-0"));
    const gone = { status: 200, body: { type: "ERROR", object: { kind: "Status", code: 410 } } };
    const since = relay.requests.length;
    const relisted = () => relay.requests.slice(since).some((each) => isServices(each) && !each.query.watch);
    relay.intercept = (request) => isServices(request) && request.query.watch && !relisted() && gone;
    relay.resetWatches();
    await seen("the deletion", ({ taken }) => taken.length === 0);
    relay.muted = false;
    await addService(namespace, "db-1");
    await seen("the second Service", ({ taken }) => taken.includes("Service/db-1"));
  });

  test("a cache whose watch stays broken is not served", async (t) => {
    const { relay, cluster, observe, seen } = await relayed(t);
    await observe();
    await watching(relay);
    relay.intercept = (request) => isServices(request) && { status: 403, body: { message: "revoked" } };
    relay.resetWatches();
    await cluster.waitForChange(Date.now() + HOUR);
    expect((await seen("the failure", ({ unreadable }) => unreadable)).unreadable).toMatch(/services.*revoked/);
  });

  test("many namespaces are listed at once", async (t) => {
    const { namespace, relay, cluster, must } = await relayed(t, { watch: false });
    await must({ type: "ApplyService", instance: "db-0" });
    const namespaces = [namespace, ...Array.from({ length: 12 }, (_, index) => `${namespace}-${index}`)];
    const { workloads } = await cluster.observe(desiring(namespaces.map((each) => declared(each))));
    expect(namespaces.map((each) => Object.keys(workloads[`${each}/db`].services).length)).toEqual([
      1,
      ...Array(12).fill(0),
    ]);
    expect(relay.requests.filter(isServices).map(({ path }) => path)).toEqual(["/api/v1/services"]);
  });

  test("the API server restarts", async (t) => {
    const own = await startCluster();
    t.onTestFinished(() => own.stop());
    const { namespace, observe, seen, perform } = await adapter(t, { on: own });
    await observe();
    await own.stopApiServer();
    const failure = await until("the failure", () =>
      observe().then(
        () => undefined,
        (error) => error,
      ),
    );
    expect(failure).toMatchObject({
      name: "Failure",
      message: expect.stringMatching(/^Cannot reach the cluster at https:/),
    });
    expect((await perform(setChange(0))).status).toBe("failed");
    await own.startApiServer();
    await until("the server", () => addService(namespace, "db-0", own.api));
    await seen("the Service", ({ taken }) => taken.includes("Service/db-0"));
  });
});

describe.concurrent("requests", () => {
  test("throttling is waited out, a reset is retried, and connections are few", async (t) => {
    const { relay, must, observe } = await relayed(t, { watch: false });
    const faults = ["reset", { status: 429, headers: { "retry-after": "1" } }, { status: 503 }];
    relay.intercept = ({ method }) => method === "PATCH" && faults.shift();
    const startedAt = performance.now();
    await must({ type: "ApplyService", instance: "db-0" });
    expect(faults).toEqual([]);
    expect(performance.now() - startedAt).toBeGreaterThan(990);

    await Promise.all(
      Array.from({ length: 60 }, (_, index) => must({ type: "ApplyService", instance: `db-${index}` })),
    );
    expect(Object.keys((await observe()).services)).toHaveLength(60);
    expect(relay.connections).toBeLessThan(40);
  });

  test.for(["reset", { status: 502 }])(
    "after %j, a refusal counts only once the server is ready",
    async (outage, t) => {
      const { relay, must, observe } = await relayed(t, { watch: false });
      const forbidden = { status: 403, body: { message: "no roles" } };
      const restart = (thenForbids = (_) => false) => {
        const outages = [outage];
        let unready = 3;
        relay.intercept = (request) => {
          if (request.path === "/readyz") return unready-- > 0 && forbidden;
          return outages.pop() ?? ((unready > 0 || thenForbids(request)) && forbidden);
        };
      };
      restart();
      await must({ type: "ApplyService", instance: "db-0" });
      restart();
      expect((await observe()).unreadable).toBeUndefined();
      restart(isServices);
      expect((await observe()).unreadable).toMatch(/services.*no roles/);
    },
  );

  test("a client certificate is shown, through a proxy, on a connection that is kept", async (t) => {
    const box = await plane.sandbox("proxied");
    const relay = await startRelay(t, box.api.credentials);
    const config = JSON.parse(readFileSync(relay.kubeconfig, "utf8"));
    const { cluster: entry } = config.clusters[0];
    let tunnels = 0;
    const proxy = createServer().on("connect", (_, socket) => {
      tunnels++;
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, dial(Number(new URL(entry.server).port), "127.0.0.1"), socket, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.onTestFinished(() => void proxy.close());
    entry["proxy-url"] = `http://127.0.0.1:${proxy.address().port}`;
    config.users[0].user["client-certificate"] = join(plane.dir, "apiserver.crt");
    config.users[0].user["client-key"] = join(plane.dir, "apiserver.key");
    writeFileSync(relay.kubeconfig, JSON.stringify(config));

    const { cluster } = await adapter(t, { box, kubeconfig: relay.kubeconfig });
    for (let read = 0; read < 5; read++) await cluster.readProgress();
    expect(relay.requests.map(({ certified }) => certified)).toEqual(Array(6).fill(true));
    expect(tunnels).toBe(1);
  });

  test("a plugin's credentials are fetched once, and again when the server turns them down", async (t) => {
    const box = await plane.sandbox("plugin");
    const folder = scratch("plugin");
    const file = (name) => join(folder, name);
    writeFileSync(
      file("plugin"),
      `#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >> calls\nprintf '{"status":{"token":"%s","expirationTimestamp":"2999-01-01T00:00:00Z"}}' "$(cat token)"\ncp next token\n`,
    );
    chmodSync(file("plugin"), 0o755);
    writeFileSync(file("token"), "expired");
    writeFileSync(file("next"), box.api.credentials.token);
    const config = JSON.parse(readFileSync(box.kubeconfig, "utf8"));
    config.users[0].user = { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "./plugin" } };
    writeFileSync(file("kubeconfig"), JSON.stringify(config));

    const { observe } = await adapter(t, { box, kubeconfig: file("kubeconfig") });
    expect((await observe()).unreadable).toBeUndefined();
    const calls = readFileSync(file("calls"), "utf8").trim().split("\n");
    expect(calls.map((line) => JSON.parse(line).kind)).toEqual(["ExecCredential", "ExecCredential"]);

    for (const name of ["token", "next"]) writeFileSync(file(name), "expired");
    const options = { kubeconfig: file("kubeconfig"), source: "ours", stateNamespace: box.namespace, watch: false };
    await expect(connect(options)).rejects.toThrow(/does not accept the credentials of context "test"/);
    writeFileSync(file("plugin"), "#!/bin/sh\necho 'please log in' >&2\nexit 1\n");
    await expect(connect(options)).rejects.toThrow('Cannot get credentials for context "test": please log in');
  });

  test("the documented role, in one namespace, is enough", async (t) => {
    const namespace = await plane.namespace("scoped");
    const user = await plane.user(namespace, "scoped");
    const box = { namespace, ...user };
    const powerless = await adapter(t, { box });
    await expect(powerless.observe()).rejects.toThrow(/cannot list configmaps.*forbidden/);
    await expect(powerless.cluster.acquire("me")).rejects.toThrow(/^Cannot read Lease .*forbidden/);

    const roles = ["namespace", "state"].flatMap((name) =>
      parseAllDocuments(readFileSync(new URL(`../../../examples/rbac/${name}.yaml`, import.meta.url), "utf8")),
    );
    const rules = roles.flatMap((role) => role.toJS().rules ?? []);
    const withoutSecrets = rules.filter(({ resources }) => !resources.includes("secrets"));
    await api.create(at("roles", namespace), { metadata: { name: "pawl" }, rules: withoutSecrets });
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "pawl" };
    await api.create(at("rolebindings", namespace), { metadata: { name: "pawl" }, roleRef, subjects: [user.subject] });
    await until("the role", () => user.api.list(at("pods", namespace)));

    const { cluster, desired, must, start } = await adapter(t, {
      box,
      workload: { mode: "Daemon", volumes: [VOLUME] },
    });
    await cluster.acquire("me");
    expect((await cluster.identify()).id).not.toBe("");
    await must({ type: "WriteRecord", record: RECORD });
    await must({ type: "CreateClaim", instance: "db-0", name: "data-db-0", template: VOLUME });
    await must({ type: "ApplyService", instance: "db-0" });
    await must({ type: "ApplyBudget", budget: { minAvailable: 0, exceptPools: [] } });
    const { pods } = await start(0);
    await must({ type: "DeletePod", instance: "db-0", uid: pods["db-0"].uid });
    const view = await cluster.observe(desired);
    expect([view.nodes, view.storageClasses]).toEqual([undefined, undefined]);

    const elsewhere = Array.from({ length: 9 }, (_, index) => declared(`elsewhere-${index}`));
    const { workloads } = await cluster.observe(desiring([...desired.workloads, ...elsewhere]));
    expect(workloads[`${namespace}/db`].record).toEqual(RECORD);
    expect(workloads["elsewhere-0/db"].unreadable).toMatch(/forbidden/);
    const revisions = { r1: { template: {}, volumes: [], configs: [{ kind: "Secret", name: "key", digest: "a" }] } };
    await must({
      type: "WriteRecord",
      record: { ...RECORD, revisions },
      expectedVersion: workloads[`${namespace}/db`].recordVersion,
    });
    expect((await cluster.observe(desired)).workloads[`${namespace}/db`].unreadable).toMatch(/cannot list secrets/);
  });
});
