import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { at, startCluster, until } from "../../support/cluster/index.ts";
import { isEviction, stage } from "../../support/faults/site.ts";
import { PLAIN_ROLLOUT } from "../../support/faults/stories.ts";
import { database, shop } from "../../support/manifests/shop.ts";
import { scratch } from "../../support/pawl.ts";

describe("a rollout", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  beforeAll(async () => {
    // Served straight from etcd, the watcher's watches resume after the restart with no gap.
    cluster = await startCluster({ apiServerFlags: ["--watch-cache=false"] });
    await cluster.addNode("node-d");
  });
  afterAll(() => cluster?.stop());

  it("takes turns with kubectl drain, whichever of them comes first", async ({ onTestFinished }) => {
    const extra = "  placement: {onePerNode: true}\n";
    const story = { before: shop({ extra }), change: { "db.yaml": database({ image: "db:2", extra }) } };
    const site = await stage(cluster, story, onTestFinished);
    const pod = (name) => cluster.api.get(at("pods", site.namespace, name));
    const terminating = (name) => until(`${name} to go`, async () => (await pod(name)).metadata.deletionTimestamp);
    const hold = (name, holdDeletion) => cluster.setPod(site.namespace, name, { holdDeletion });
    const node = (await pod("db-0-0")).spec.nodeName;
    await Promise.all([hold("db-2-0", true), hold("db-0-0", true)]);

    // pawl has found the gate open for db-1, and the drain gets in before its eviction arrives.
    const isSecond = (call) => isEviction(call) && call.path.includes("db-1-0");
    const { proxy, result } = await site.start((proxy) => {
      let overtaken: Promise<unknown>;
      proxy.before = (call) => {
        if (isSecond(call)) overtaken ??= terminating("db-0-0");
        return isSecond(call) && overtaken;
      };
    });
    await terminating("db-2-0");
    const env = { HOME: scratch("home"), KUBECONFIG: cluster.kubeconfig };
    const drain = promisify(execFile)(cluster.tools.kubectl, ["drain", node], { env });
    onTestFinished(() => void drain.child.kill());
    let complaints = "";
    drain.child.stderr.on("data", (text) => {
      complaints += text;
    });
    await until("the budget to refuse the drain", () => complaints.includes("disruption budget"));

    // Frozen, the drain cannot get in before pawl has asked.
    drain.child.kill("SIGSTOP");
    onTestFinished(() => void drain.child.kill("SIGCONT"));
    await hold("db-2-0", false);
    await until("pawl to ask for db-1", () => proxy.calls.some(isSecond));
    drain.child.kill("SIGCONT");
    expect(await until("the answer to pawl", () => proxy.calls.find(isSecond).status)).toBe(429);
    await hold("db-0-0", false);

    expect((await drain).stdout).toContain(`${node} drained`);
    expect(await result).toMatchObject({ code: 0 });
    const { podsDeleted, claimsDeleted, mostDown, objects } = await site.outcome();
    expect({ mostDown, claimsDeleted }).toEqual({ mostDown: 1, claimsDeleted: [] });
    // db-0 needs no second restart if pawl updates it while the drain has it down.
    expect(podsDeleted.join(" ")).toMatch(/^db-2-0 db-0-0 (db-1-0|db-1-0 db-0-0|db-0-0 db-1-0)$/);
    for (const name of podsDeleted) expect(objects[`pods/${name}`].content[0].image).toBe("db:2");
    expect((await pod("db-0-0")).spec.nodeName).not.toBe(node);
  });

  it("ends although the API server is killed and restarted after an eviction", async ({ onTestFinished }) => {
    const site = await stage(cluster, PLAIN_ROLLOUT, onTestFinished);
    const { proxy, result } = await site.start((proxy) => {
      proxy.landed = (call) => isEviction(call) && call.path.includes("db-1-0") && cluster.stopApiServer();
    });
    await until("pawl to miss the API server", () => proxy.unanswered >= 20);
    await cluster.startApiServer();

    const { code, output } = await result;
    expect(code, output).toBe(0);
    expect(await site.outcome()).toMatchObject({
      podsDeleted: ["db-2-0", "db-1-0", "db-0-0"],
      claimsDeleted: [],
      mostDown: 1,
      status: { current: true, phase: "Converged" },
    });
  });
});
