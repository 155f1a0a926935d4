import { afterAll, describe, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { at } from "../support/cluster/api.ts";
import { instanceOf } from "../support/cluster/watcher.ts";
import { containerCluster } from "../support/node/index.ts";
import { until } from "../support/wait.ts";
import { Site } from "./site.ts";
import { FORMS, type System } from "./system.ts";
import { eventually, expectWhole } from "./whole.ts";

type Step = (title: string, body: (site: Site) => Promise<unknown>) => void;

/** Takes a system through the story in both forms. `more` adds steps of its own at the end. */
export function tell(system: System, more?: (step: Step, form: string) => void) {
  describe.each(FORMS)(`${system.profile} %s:`, (form) => {
    let site: Site;
    const chapter = chapters();
    const step: Step = (title, body) =>
      chapter(title, async () => {
        if (!site) {
          site = await Site.open(containerCluster(), system, form);
          await site.deploy();
        }
        await body(site);
        await expectWhole(site);
      });
    afterAll(() => (process.env.TEST_KEEP ? undefined : site?.end()));

    step("is deployed, and its leaders are labelled", deployed);
    step("rolls one member at a time, and hands over first", rollOut);
    if (system.reload) step("reloads a setting with no restart", reload);
    step("does not count a member that is up but not replicating", notReplicating);
    step("keeps a bad revision on one member, and is healed by its revert", badRevision);
    step("grows and shrinks", growAndShrink);
    step("rebuilds a member on a new volume", rebuild);
    step("finishes a rollout in which pawl is killed twice", killed);
    more?.(step, form);
  });
}

/** The lowest, so that in a StatefulSet it is one of the founders. */
async function aFollower(site: Site): Promise<string> {
  const leaders = await site.system.leaders(site);
  return (await site.instances()).find((instance) => !leaders.includes(instance));
}

async function deployed(site: Site) {
  const leaders = await site.system.leaders(site);
  expect(leaders.length).toBeGreaterThan(0);
  if (site.system.hasRoles === false) return;
  const role = ({ metadata }) => metadata.labels["pawl.dev/role"];
  const pods = await site.pods();
  const roles = (lead: boolean) => new Set(pods.filter((pod) => leaders.includes(instanceOf(pod)) === lead).map(role));
  const [label, ...otherLabels] = roles(true);
  expect([typeof label, otherLabels]).toEqual(["string", []]);
  expect(roles(false)).not.toContain(label);
}

async function rollOut(site: Site) {
  const [instances, leaders] = [await site.instances(), await site.system.leaders(site)];
  site.switchImage();
  const watcher = await site.ship("Upgrade");
  const restarts = watcher.restarts();
  expect(restarts.toSorted()).toEqual(instances);
  expect(watcher.mostDown()).toBe(1);
  if (site.form === "gated") expect(restarts).toEqual(instances.toReversed());
  await expectImages(site);
  if (site.system.hasRoles === false) return;
  if (site.form === "template") expect(leaders).toContain(restarts.at(-1));
  for (const leader of site.system.handsOver === false ? [] : leaders)
    expect(watcher.output).toMatch(new RegExp(`^Switchover \\S+/${leader}:`, "m"));
}

async function expectImages(site: Site) {
  const images = ({ containers }) => containers.map(({ image }) => image);
  for (const { spec } of await site.pods()) expect(images(spec)).toEqual(images(site.pod));
}

async function reload(site: Site) {
  const { edit, isApplied } = site.system.reload;
  const instances = await site.instances();
  const applied = () => Promise.all(instances.map((instance) => isApplied(site, instance)));
  const processes = async () =>
    (await site.pods()).flatMap(({ status }) => status.containerStatuses.map(({ containerID }) => containerID));
  const before = await processes();
  expect(await applied()).not.toContain(true);
  edit(site);
  await site.ship("Change a setting");
  expect(await applied()).not.toContain(false);
  expect(await processes()).toEqual(before);
}

async function notReplicating(site: Site) {
  const follower = await aFollower(site);
  const mend = await site.system.breakReplication(site, follower);
  await eventually(`healthy to fail on ${follower}`, async () => {
    await site.pawl("reconcile", "--no-wait");
    const [{ instances, waits }] = site.status().workloads;
    expect(instances.filter(({ available }) => !available).map(({ name }) => name)).toEqual([follower]);
    expect(waits, JSON.stringify(waits)).toContainEqual(expect.objectContaining({ code: "NotHealthy" }));
  });
  expect(await site.isReady(follower)).toBe(true);
  await mend();
  expect((await site.reconcile()).restarts()).toEqual([]);
}

async function badRevision(site: Site) {
  const [container] = site.pod.containers;
  const { image } = container;
  container.image = "localhost/mistyped:1";
  site.push("Upgrade to an image that does not exist");
  const watcher = await site.cluster.watch(site.namespace);
  const run = await site.start("reconcile");
  await until("a Pod with the bad image", async () => (await watcher.sync()).restarts().length > 0);
  // Only now, so that the deadline cannot pass in a hand-over.
  const { rollout } = site.spec;
  site.spec.rollout = { ...rollout, progressDeadlineSeconds: 5 };
  site.push("Give up sooner");
  const { code, output } = await run.result;
  expect([code, site.status().phase], output).toEqual([1, "Stalled"]);
  await site.writer.next();

  Object.assign(container, { image });
  site.spec.rollout = rollout;
  await site.ship("Revert");
  const [broken, ...rest] = (await watcher.stop()).restarts();
  expect(rest).toEqual([broken]);
  expect(watcher.mostDown()).toBe(1);
  await expectImages(site);
}

function oneMore({ set }: Site) {
  set.replicas++;
  return () => void set.replicas--;
}

async function growAndShrink(site: Site) {
  const before = await site.instances();
  const shrink = (site.system.grow ?? oneMore)(site);
  expect((await site.ship("Grow")).restarts()).toEqual([]);
  expect((await site.instances()).length).toBeGreaterThan(before.length);
  await expectWhole(site);

  shrink();
  const watcher = await site.ship("Shrink");
  expect([watcher.restarts(), watcher.deleted("persistentvolumeclaims")]).toEqual([[], []]);
  expect(await site.instances()).toEqual(before);
}

async function rebuild(site: Site) {
  const [before, follower] = [await site.instances(), await aFollower(site)];
  const claims = (await site.livePod(follower)).spec.volumes.flatMap((volume) => volume.persistentVolumeClaim ?? []);
  const watcher = await site.operate("rebuild", { type: "RebuildInstance", instances: [follower], inPlace: true });
  expect(watcher.deleted("persistentvolumeclaims").sort()).toEqual(claims.map(({ claimName }) => claimName).sort());
  expect(watcher.mostDown()).toBe(1);
  expect(await site.instances()).toEqual(before);
}

async function killed(site: Site) {
  site.switchImage();
  site.push("Upgrade again");
  const watcher = await site.cluster.watch(site.namespace);
  for (const moment of [/Replace /, site.system.handsOver === false ? /Replace / : /Switchover /]) {
    const run = await site.start("reconcile");
    await until(`pawl to print ${moment}`, () => moment.test(run.seen.output) || run.child.exitCode !== null, 240_000);
    expect(run.child.kill("SIGKILL"), run.seen.output).toBe(true);
    await run.result;
    // Its holder is known to be dead, so nobody need wait for it to expire.
    await site.cluster.api.delete(at("leases", site.namespace, `pawl-${site.namespace}`));
  }
  await site.reconcile();
  expect((await watcher.stop()).restarts().sort()).toEqual(await site.instances());
  expect(watcher.mostDown()).toBe(1);
  await expectImages(site);
}

/** Names each follower as the candidate. A system that always prefers one of them overrules at least one request. */
export async function toEachMember(site: Site) {
  for (const candidate of (await site.instances()).toReversed()) {
    const before = await site.system.leaders(site);
    if (before.includes(candidate)) continue;
    await site.operate(`to-${candidate}`, { type: "Switchover", candidate });
    await eventually("another leader", async () => expect(await site.system.leaders(site)).not.toEqual(before));
  }
}
