import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { sharedCluster, until } from "../../support/cluster/index.ts";
import { smallDisk } from "../../support/faults/disk.ts";
import { HOOKS } from "../../support/faults/members.ts";
import { changes } from "../../support/faults/proxy.ts";
import { isEviction, stage } from "../../support/faults/site.ts";
import { PLAIN_ROLLOUT, STORIES } from "../../support/faults/stories.ts";
import { database } from "../../support/manifests/shop.ts";

const cluster = sharedCluster();
const CONVERGED = { current: true, phase: "Converged" };
const ROLLED = { podsDeleted: ["db-2-0", "db-1-0", "db-0-0"], claimsDeleted: [], mostDown: 1, status: CONVERGED };

describe.concurrent("a rollout", () => {
  it("ends although every sort of request is throttled", async ({ onTestFinished }) => {
    const story = STORIES["a rollout"];
    const site = await stage(cluster, story, onTestFinished);
    const throttled = new Set();
    const { proxy } = await site.converge((proxy) => {
      proxy.before = ({ kind, method, path }) => {
        const sort = `${kind} ${method} ${path.split(`/namespaces/${site.namespace}/`)[1]?.split("/")[0]}`;
        return throttled.size < throttled.add(sort).size && "throttle";
      };
    });
    const refused = proxy.calls.filter(({ status }) => status === 429);
    expect(new Set(refused.map(({ kind }) => kind))).toEqual(new Set(["read", "watch", "lease", "write", "hook"]));
    expect(refused.some(isEviction)).toBe(true);
    expect(await site.outcome()).toMatchObject({ ...story.expected, status: CONVERGED });
  });

  it("ends although its watches expire at every eviction", async ({ onTestFinished }) => {
    const site = await stage(cluster, PLAIN_ROLLOUT, onTestFinished);
    const { proxy } = await site.converge((proxy) => {
      proxy.landed = (call) => isEviction(call) && proxy.expireWatches();
    });
    expect(proxy.expiries).toBeGreaterThan(0);
    expect(await site.outcome()).toMatchObject(ROLLED);
  });

  it("ends during an outage of git, and the next run pushes the status", async ({ onTestFinished }) => {
    const site = await stage(cluster, PLAIN_ROLLOUT, onTestFinished);
    const { output } = await site.converge((proxy) => {
      proxy.landed = (call) => {
        if (isEviction(call)) site.git.intercept = (request) => Boolean(request.socket.destroy());
      };
    });
    expect(output).toContain("The status was not pushed");
    expect((await site.watcher.sync()).deleted("pods")).toEqual(ROLLED.podsDeleted);

    const blind = await site.start();
    expect(await blind.result).toMatchObject({ code: 1, stderr: expect.stringContaining(site.git.url) });
    expect(blind.proxy.calls.filter(changes)).toEqual([]);

    site.git.intercept = undefined;
    expect((await site.converge()).proxy.calls.filter(changes)).toEqual([]);
    expect(await site.outcome()).toMatchObject(ROLLED);
  });

  it("ends with its cache on a full disk, and leaves no litter there", async ({ onTestFinished, skip }) => {
    const disk = await smallDisk(onTestFinished);
    skip(!disk && process.env.CI !== "true", "this system does not let the tests mount a tmpfs");
    const site = await stage(cluster, PLAIN_ROLLOUT, onTestFinished, { HOME: disk.path, TMPDIR: disk.path });
    disk.fill();
    const files = () => readdirSync(disk.path, { recursive: true }).sort();
    const cached = files();
    expect(cached).toContainEqual(expect.stringMatching(/git-v\d+\/\w+$/));
    await site.converge();
    expect(files()).toEqual(cached);

    disk.free();
    expect((await site.converge()).proxy.calls.filter(changes)).toEqual([]);
    expect(await site.outcome()).toMatchObject(ROLLED);
  });

  it("gets no further write from a process that was frozen while another took its Lease", async ({
    onTestFinished,
  }) => {
    const site = await stage(cluster, STORIES["a rollout"], onTestFinished);
    let frozen = false;
    const freeze = (proxy, signal) => {
      proxy.landed = (call) => {
        if (frozen || !isEviction(call)) return;
        signal("SIGSTOP");
        frozen = true;
      };
    };
    const first = await site.start(freeze, { PAWL_LEASE_SECONDS: "5" });
    await until("its first eviction", () => frozen);
    // Were it to go on, it would now find three instances to take back to db:2.
    site.repo.commit({ "db.yaml": database({ image: "db:3", extra: HOOKS.roles }) });
    await site.converge();

    const [asked, status] = [first.proxy.calls.length, site.repo.tip("pawl-status")];
    first.signal("SIGCONT");
    expect(await first.result).toMatchObject({ code: 1, stderr: expect.stringContaining("Lease") });
    expect(first.proxy.calls.slice(asked).filter(changes)).toEqual([]);
    expect(site.repo.tip("pawl-status")).toBe(status);
    const { mostDown, objects } = await site.outcome();
    expect(mostDown).toBe(1);
    for (const pod of ROLLED.podsDeleted) expect(objects[`pods/${pod}`].content[0].image).toBe("db:3");
  });
});
