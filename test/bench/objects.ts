import assert from "node:assert/strict";
import { scratch } from "../support/pawl.ts";
import { applications, OBJECTS_PER_FILE } from "./manifests.ts";
import { against, atLeast, atMost, count, duration, inTurns, note, scaled, size } from "./measure.ts";
import { benchCluster, type Defer, type Project } from "./project.ts";

export const OBJECTS = scaled(250) * OBJECTS_PER_FILE;
const FEW = scaled(100) * OBJECTS_PER_FILE;
const MANY = FEW * 10;

const firstApply = (project: Project) => project.pawl(["reconcile", "--no-wait"], { codes: [0, 2] });

async function settle(project: Project, objects: number) {
  await project.settled(objects / OBJECTS_PER_FILE);
  await project.pawl(["reconcile"]);
}

async function requestsAtRest(project: Project) {
  const requests = project.sandbox.countRequests();
  const run = await project.pawl(["reconcile"]);
  assert.deepEqual(
    requests().filter(({ write }) => write),
    [],
  );
  return { ...run, requests: requests().length };
}

/** The medians, in milliseconds, of pawl's first apply and its runs with no change, and of kubectl's. */
export async function besideKubectl(projectOf) {
  let project: Project;
  const [first, apply] = await inTurns(
    3,
    async () => {
      project = await projectOf(applications(OBJECTS));
      const { ms } = await firstApply(project);
      await settle(project, OBJECTS);
      return ms;
    },
    async () => {
      const other = await projectOf(applications(OBJECTS));
      const ms = await other.kubectl("apply");
      await other.settled(OBJECTS / OBJECTS_PER_FILE);
      return ms;
    },
  );
  const [warm, cold, diff] = await inTurns(
    3,
    async () => (await project.pawl(["reconcile"])).ms,
    async () => (await project.pawl(["reconcile"], { cache: scratch("cache") })).ms,
    () => project.kubectl("diff"),
  );
  return { first, apply, warm, cold, diff };
}

/** On loopback both wait for the API server's processor, so the first two ratios have no target. */
async function onLoopback(projectOf) {
  const { first, apply, warm, cold, diff } = await besideKubectl(projectOf);
  const objects = `${count(OBJECTS)} objects`;
  note(
    `first apply of ${objects}`,
    `${count(apply / first)} times as fast as kubectl apply (${against(first, apply)})`,
  );
  note(`no change in ${objects}`, `${count(diff / warm)} times as fast as kubectl diff (${against(warm, diff)})`);
  atLeast(2, "the same with an empty cache", diff / cold, against(cold, diff));
}

async function tenfold(projectOf) {
  const measure = async (objects: number) => {
    const project = await projectOf(applications(objects));
    const first = await firstApply(project);
    await settle(project, objects);
    const cold = await project.pawl(["reconcile"], { cache: scratch("cache") });
    const warm = await requestsAtRest(project);
    const [rest] = await inTurns(3, async () => (await project.pawl(["reconcile"])).ms);
    return { first, cold, warm, rest };
  };
  const [few, many] = [await measure(FEW), await measure(MANY)];
  const sizes = `${count(MANY)} against ${count(FEW)} objects`;
  atMost(12, `${sizes}, first apply`, many.first.ms / few.first.ms, against(many.first.ms, few.first.ms));
  atMost(12, `${sizes}, no change`, many.rest / few.rest, against(many.rest, few.rest));
  const peaks = [many.first, many.cold, many.warm].map(({ bytes }) => bytes);
  const each = `first apply, no change with an empty cache, no change: ${peaks.map(size).join(", ")}`;
  atMost(180, `MiB at the peak with ${count(MANY)} objects`, Math.max(...peaks) / 2 ** 20, each);
  // A list comes in pages of 500, so each of the four kinds takes a request or two more.
  const requests = `${many.warm.requests} against ${few.warm.requests}`;
  atMost(2, `${sizes}, requests with no change`, many.warm.requests / few.warm.requests, requests);
  note(
    `processor time at ${count(MANY)}`,
    `first apply ${duration(many.first.cpu)}, no change ${duration(many.warm.cpu)}`,
  );
}

export default async function objects(defer: Defer) {
  const { project } = await benchCluster(defer);
  await onLoopback(project);
  await tenfold(project);
}
