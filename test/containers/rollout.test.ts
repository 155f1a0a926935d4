import { afterAll, beforeAll, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { isReady } from "../support/cluster/api.ts";
import type { Watcher } from "../support/cluster/watcher.ts";
import { containerCluster } from "../support/node/index.ts";
import { type GitServer, serveGit } from "../support/servers/git-server.ts";
import { Story } from "../support/sites/story.ts";

const cluster = containerCluster();
const INSTANCES = ["web-0", "web-1", "web-2"];
const step = chapters();
let story: Story;
let server: GitServer;
let wholeStory: Watcher;

const spec = () => story.manifest("Workload", "web").spec;
const images = async () => (await story.pods("web")).map((pod) => isReady(pod) && pod.spec.containers[0].image);
const pages = () => Promise.all(INSTANCES.map((instance) => story.ask(instance, 8080, "/")));

beforeAll(async () => {
  story = await Story.from("basic");
  server = await serveGit(story.repository.root);
  story.url = `${server.url}/origin.git`;
  wholeStory = await cluster.watch(story.namespace);
});
afterAll(() => Promise.all([server?.close(), story?.end()]));

step("a pushed Workload comes up in order and serves its ConfigMap", async () => {
  const watcher = await story.ship("Add web");
  expect(watcher.created("pods")).toEqual(["web-0-0", "web-1-0", "web-2-0"]);
  expect(await pages()).toEqual(Array(3).fill("Hello from pawl"));
});

step("a new image takes exactly the planned steps", async () => {
  spec().template.spec.containers[0].image = "busybox:1.37";
  story.push("Upgrade web");
  const { steps } = await story.plan();
  const planned = steps.filter(({ action }) => action === "Replace").map(({ instance }) => instance);
  expect(planned).toEqual(["web-2", "web-1", "web-0"]);

  expect((await story.reconcile()).restarts("web")).toEqual(planned);
  expect(await images()).toEqual(Array(3).fill("busybox:1.37"));
});

step("a bad image stalls on one instance, and says why", async () => {
  spec().template.spec.containers[0].image = "localhost/web:mistyped";
  spec().rollout = { progressDeadlineSeconds: 20 };
  const commit = story.push("Upgrade web again");

  expect((await story.reconcile(1)).restarts("web")).toEqual(["web-2"]);
  expect(await images()).toEqual(["busybox:1.37", "busybox:1.37", false]);
  expect(story.status()).toMatchObject({ commit, phase: "Stalled" });
  expect(story.repository.file(`pawl-status-${story.namespace}`, "README.md")).toMatch(/ImagePullBackOff|ErrImagePull/);
});

step("a revert heals it and restarts no other", async () => {
  const commit = story.repository.revert();
  expect((await story.reconcile()).restarts("web")).toEqual(["web-2"]);
  expect(story.status()).toMatchObject({ commit, phase: "Converged" });
  expect(await images()).toEqual(Array(3).fill("busybox:1.37"));
});

step("a converged pass writes nothing", async () => {
  const branch = `pawl-status-${story.namespace}`;
  const [requests, tip] = [story.sandbox.countRequests(), story.repository.tip(branch)];
  await story.reconcile();
  expect(requests().length).toBeGreaterThan(0);
  expect(requests().filter(({ write, resource }) => write && resource !== "leases")).toEqual([]);
  expect(story.repository.tip(branch)).toBe(tip);
});

step("no two instances were ever down together, and no volume was deleted", async () => {
  await wholeStory.stop();
  expect(wholeStory.mostDown("web")).toBe(1);
  expect(wholeStory.deleted("persistentvolumeclaims")).toEqual([]);
});
