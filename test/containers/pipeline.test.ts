import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { chapters } from "../support/chapters.ts";
import { Story } from "../support/sites/story.ts";
import { until } from "../support/wait.ts";

const step = chapters();
let story: Story;

const buffer = () => story.manifest("Workload", "buffer").spec;
const container = () => buffer().template.spec.containers[0];

async function messages(claim: string, file: string): Promise<number[]> {
  const text = readFileSync(join(await story.volume(claim), file), "utf8");
  return text.split("\n").slice(0, -1).map(Number);
}
const sent = () => messages("data-producer-0", "sent");
const received = () => messages("data-consumer-0", "received");

/** With nothing in the buffer, an upgrade would have nothing to lose. */
function backlog() {
  return until("the buffer to fill", async () => (await sent()).at(-1) - (await received()).at(-1) >= 15);
}

/** Messages leave the buffer in order, so once a later one has arrived, those still missing never will. */
async function lost(): Promise<number[]> {
  const accepted = await sent();
  await until("a later message to arrive", async () => (await received()).at(-1) > accepted.at(-1));
  const arrived = new Set(await received());
  return accepted.filter((message) => !arrived.has(message));
}

beforeAll(async () => {
  story = await Story.from("pipeline");
  await story.ship("Add the pipeline");
});
afterAll(() => story?.end());

step("an upgrade under PauseAndDrain loses no message", async () => {
  await backlog();
  container().image = "busybox:1.37";
  const watcher = await story.ship("Upgrade the buffer");
  expect(watcher.deleted("pods")).toEqual(["producer-0-0", "buffer-0-0"]);
  expect(watcher.created("pods")).toEqual(["buffer-0-0", "producer-0-0"]);
  expect(await lost()).toEqual([]);
});

step("a change of CPU restarts and pauses nothing", async () => {
  container().resources.requests.cpu = "80m";
  const requests = story.sandbox.countRequests();
  const watcher = await story.ship("Give the buffer more CPU");
  expect(watcher.deleted("pods")).toEqual([]);
  expect(requests().filter(({ subresource }) => subresource === "exec")).toEqual([]);
  const [pod] = await story.pods("buffer");
  expect(pod.status.containerStatuses).toMatchObject([{ restartCount: 0, resources: { requests: { cpu: "80m" } } }]);
});

step("the same upgrade without the rule does lose messages", async () => {
  await backlog();
  container().image = "busybox:1.36";
  delete buffer().rollout;
  const watcher = await story.ship("Change the buffer's image with no care");
  expect(watcher.deleted("pods")).toEqual(["buffer-0-0"]);
  expect(await lost()).not.toEqual([]);
});
