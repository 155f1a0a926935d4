import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { at, until } from "../../support/cluster/index.ts";
import { TLS_PORT } from "../../support/kubelet/streams.ts";
import { adapter, plane, RECORD, TEMPLATE } from "./fixtures.ts";
import { startRelay } from "./relay.ts";

const { api } = plane;
vi.stubEnv("PAWL_LEASE_SECONDS", "3");

describe.concurrent("the Lease", () => {
  test("has one holder, is renewed, and is free once released", async (t) => {
    const box = await plane.sandbox("lease");
    const stateNamespace = `${box.namespace}-state`;
    const connect = (source) => adapter(t, { box, stateNamespace, source });
    const [one, two, apart] = await Promise.all([connect("ours"), connect("ours"), connect("apart")]);
    expect((await one.cluster.identify()).id).toBe("");
    const results = await Promise.all([one.cluster.acquire("same"), two.cluster.acquire("same")]);
    expect(results.filter((result) => "heldBy" in result)).toEqual([{ heldBy: "same" }]);
    const [winner, loser] = "heldBy" in results[0] ? [two, one] : [one, two];
    expect(await apart.cluster.acquire("other")).toHaveProperty("release");
    const { id } = await winner.cluster.identify();
    expect([id.length, (await apart.cluster.identify()).id]).toEqual([36, id]);

    await until("a renewal", async () => {
      const { spec } = await api.get(at("leases", stateNamespace, "pawl-ours"));
      return spec.renewTime > spec.acquireTime;
    });
    await winner.cluster.close();
    expect(await loser.cluster.acquire("next")).toHaveProperty("release");
  });

  test("a holder that is cut off stops writing before another takes over", async (t) => {
    const box = await plane.sandbox("lease");
    const relay = await startRelay(t, box.api.credentials);
    const [cut, standby] = await Promise.all([adapter(t, { box, kubeconfig: relay.kubeconfig }), adapter(t, { box })]);
    const lease = await cut.cluster.acquire("cut");
    relay.intercept = ({ path }) => path.includes("/leases") && "hang";
    await until("the takeover", async () => "release" in (await standby.cluster.acquire("standby")));
    const refusal = { status: "failed", output: expect.stringContaining("no longer holds its Lease") };
    expect(await cut.perform({ type: "WriteRecord", record: RECORD })).toEqual(refusal);
    await expect(cut.cluster.writeProgress({ commit: "a" })).rejects.toThrow(/no longer holds/);
    expect(lease.lost.aborted).toBe(true);
    expect((await standby.observe()).record).toBeUndefined();
  });

  test("a holder notices that it was taken, and a newcomer need not wait out a long-dead one", async (t) => {
    const { namespace, cluster, perform, must, sandbox } = await adapter(t);
    const lease = await cluster.acquire("first");
    const lost = once(lease.lost, "abort");
    await api.patch(at("leases", namespace, "pawl-ours"), {
      spec: { holderIdentity: "dead", leaseDurationSeconds: 1 },
    });
    await lost;
    expect((await perform({ type: "WriteRecord", record: RECORD })).status).toBe("failed");
    await lease.release();
    expect((await api.get(at("leases", namespace, "pawl-ours"))).spec.holderIdentity).toBe("dead");

    await until("a first attempt to succeed", async () => {
      const newcomer = await adapter(t, { box: sandbox });
      const acquired = await newcomer.cluster.acquire("newcomer");
      await newcomer.cluster.close();
      return "release" in acquired;
    });
    await cluster.acquire("again");
    await must({ type: "WriteRecord", record: RECORD });
  });
});

describe.concurrent("state", () => {
  test("progress and suspensions are kept for each name, and concurrent ones lose nothing", async (t) => {
    const { namespace, cluster, desired, sandbox, countRequests } = await adapter(t);
    const other = await adapter(t, { box: sandbox, source: "other" });
    expect(await cluster.readProgress()).toBeUndefined();
    await cluster.writeProgress({ commit: "abc", allowPrune: true });
    expect(await cluster.readProgress()).toEqual({ commit: "abc", allowPrune: true });
    expect(await other.cluster.readProgress()).toBeUndefined();
    const requests = countRequests();
    await cluster.writeProgress({ commit: "abc", allowPrune: true });
    expect(requests().filter(({ verb }) => verb === "update")).toEqual([]);

    const suspensions = [{}, { workload: "a/a" }, { workload: "b/b" }].map((each) => ({
      ...each,
      reason: "why",
      since: 1,
    }));
    await cluster.observe(desired);
    await Promise.all(suspensions.map((each) => cluster.suspend(each)));
    expect((await cluster.observe(desired)).suspensions).toEqual(suspensions);
    expect((await other.cluster.observe(desired)).suspensions).toEqual([]);
    expect(await cluster.resume("a/a")).toEqual([suspensions[1]]);
    expect(await cluster.resume(undefined)).toEqual([suspensions[0], suspensions[2]]);

    await api.patch(at("configmaps", namespace, "pawl-progress-ours"), { data: { "state.json": '{"version":2}' } });
    await expect(cluster.readProgress()).rejects.toThrow(/has version 2.*Upgrade pawl/);
  });

  test("an Event is about the instance's StatefulSet", async (t) => {
    const { namespace, cluster, start } = await adapter(t);
    const { sets } = await start(0);
    const event = { namespace, workload: "db", instance: "db-0", warning: true, reason: "Stalled", message: "why" };
    await cluster.announce(event);
    await cluster.announce({ ...event, namespace: "absent" });
    expect(await api.list(at("events", namespace), "pawl.dev/workload=db")).toMatchObject([
      { type: "Warning", reason: "Stalled", message: "why", involvedObject: { uid: sets["db-0"].uid } },
    ]);
  });
});

describe.concurrent("hooks", () => {
  async function hooked(t, answer, options) {
    const fixture = await adapter(t, options);
    const containers = [
      { ...TEMPLATE.spec.containers[0], ports: [{ name: "admin", containerPort: 8080 }] },
      { name: "side", image: "s" },
    ];
    await fixture.start(0, { template: { spec: { containers } } });
    const calls = await plane.serveHooks(fixture.namespace, answer);
    const run = (handler, extra = {}) => {
      const call = {
        hook: "afterRestart",
        part: "hook",
        subject: "db-0",
        host: "db-0",
        timeoutSeconds: 60,
        handler,
        ...extra,
      };
      return fixture.perform({ type: "RunHook", call });
    };
    const exec = (...command) => run({ type: "exec", command });
    const http = (handler, extra) =>
      run({ type: "http", port: 80, path: "/", method: "GET", scheme: "HTTP", ...handler }, extra);
    return { ...fixture, calls, run, exec, http };
  }
  const never = new Promise(() => {});

  test("exec", async (t) => {
    const answers = {
      role: { stdout: "leader\n", stderr: "a warning" },
      fail: { stdout: "out", stderr: "password swordfish is wrong", exitCode: 3 },
      flood: { stdout: "x".repeat(500_000) },
      hang: never,
    };
    const { namespace, cluster, desired, calls, run, exec } = await hooked(t, ({ command }) => answers[command[0]]);
    expect(await exec("role", "a b&c=d", "")).toEqual({ status: "done", output: "leader\n", value: "leader" });
    await run({ type: "exec", container: "side", command: ["role"] });
    expect(calls).toMatchObject([{ container: "db", command: ["role", "a b&c=d", ""] }, { container: "side" }]);
    expect((await exec("flood")).output).toHaveLength(65_536);
    expect(await run({ type: "exec", command: ["hang"] }, { hook: "healthy", timeoutSeconds: 1 })).toEqual({
      status: "failed",
      output: "timed out after 1s",
    });
    expect((await run({ type: "exec", container: "none", command: ["role"] })).output).toMatch(
      /container none is not valid/,
    );
    expect(await run({ type: "exec", command: ["role"] }, { host: "db-7" })).toEqual({
      status: "failed",
      output: 'pods "db-7-0" not found',
      unheard: true,
    });

    const name = { apiVersion: "v1", kind: "Secret", namespace, name: "login" };
    const body = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "login" },
      stringData: { password: "swordfish" },
    };
    await cluster.observe({ ...desired, objects: [{ ...name, body }] });
    expect(await exec("fail")).toEqual({ status: "failed", output: "exit code 3: out\npassword (hidden) is wrong" });

    const hangs = calls.length;
    const pending = exec("hang");
    await until("the hook to start", () => calls.length > hangs);
    await cluster.close();
    expect((await pending).output).toMatch(/interrupted/);
  });

  test("exec passes over a sidecar that was put ahead of the template's containers", async (t) => {
    const { namespace, calls, exec } = await hooked(t, () => "");
    const injection = [{ op: "add", path: "/spec/template/spec/containers/0", value: { name: "mesh", image: "mesh" } }];
    await api.request("PATCH", at("statefulsets", namespace, "db-0"), injection, "application/json-patch+json");
    await until("the sidecar", async () => {
      const { spec } = await plane.podReady(namespace, "db-0-0");
      if (spec.containers.length === 1) await api.delete(at("pods", namespace, "db-0-0"));
      return spec.containers.length === 2;
    });
    expect((await exec("role")).status).toBe("done");
    expect(calls.at(-1).container).not.toBe("mesh");
  });

  test("a fault on the way to the Pod is told from the Pod's own", async (t) => {
    const box = await plane.sandbox("unheard");
    const relay = await startRelay(t, box.api.credentials);
    const { run, exec, http } = await hooked(t, () => "", { box, kubeconfig: relay.kubeconfig });
    const unheard = { status: "failed", unheard: true };
    const forbidden = { status: 403, body: { kind: "Status", message: "forbidden" } };
    for (const verdict of ["reset", forbidden]) {
      for (const part of [/\/pods\/db-0-0$/, /\/(exec|proxy\/)$/]) {
        relay.intercept = ({ path }) => part.test(path) && verdict;
        expect(await Promise.all([exec("role"), http()])).toMatchObject([unheard, unheard]);
      }
    }
    relay.intercept = ({ path }) => path.endsWith("/exec") && "hang";
    expect(await run({ type: "exec", command: ["role"] }, { hook: "role", timeoutSeconds: 1 })).toMatchObject(unheard);
    relay.intercept = undefined;
    expect(await http({ scheme: "HTTPS" })).toEqual({
      status: "failed",
      output: expect.stringMatching(/^HTTP 503.*Status/s),
    });
  });

  test("HTTP", async (t) => {
    const { calls, http } = await hooked(
      t,
      ({ path }) => ({ "/busy": { status: 503, stdout: "not yet" }, "/hang": never })[path] ?? "ok",
    );
    const request = {
      port: "admin",
      path: "/members/a b?force=1",
      method: "POST",
      headers: { "X-Why": "test" },
      body: "{}",
    };
    expect(await http(request)).toMatchObject({ status: "done", output: "ok" });
    expect(calls).toMatchObject([
      { port: 8080, path: "/members/a%20b?force=1", method: "POST", body: "{}", headers: { "x-why": "test" } },
    ]);
    expect(calls[0].headers.authorization).toBeUndefined();
    expect(await http({ path: "/busy" })).toEqual({ status: "failed", output: "HTTP 503: not yet" });
    expect((await http({ port: "none" })).output).toBe("Pod db-0-0 has no port named none");
    expect((await http({ path: "/a/../b" })).output).toMatch(/may not contain/);
    expect((await http({ headers: { Authorization: "x" } })).output).toMatch(/cannot pass/);
    expect(calls).toHaveLength(2);
    expect(await http({ scheme: "HTTPS", port: TLS_PORT })).toMatchObject({ status: "done", output: "ok" });
    expect((await http({ port: TLS_PORT })).status).toBe("failed");
    expect(await http({ path: "/hang" }, { hook: "healthy", timeoutSeconds: 1 })).toEqual({
      status: "failed",
      output: "timed out after 1s",
    });
  });
});
