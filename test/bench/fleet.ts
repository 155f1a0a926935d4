import assert from "node:assert/strict";
import { git } from "../support/git.ts";
import { fleetOf, gatedSet, podOf, statefulSet, workload } from "./manifests.ts";
import { against, atMost, count, duration, inTurns, note, scaled, size } from "./measure.ts";
import { benchCluster, type Defer, type Project } from "./project.ts";

const WORKLOADS = scaled(200);
export const REPLICAS = 5;

export const pawlFleet = (workloads: number, image: string) =>
  fleetOf(workloads, (name) => workload(name, podOf(image), { replicas: REPLICAS }));
export const stockFleet = (workloads: number, image: string) =>
  fleetOf(workloads, (name) => statefulSet(name, podOf(image), { replicas: REPLICAS }));

/** The form that pawl gives a Workload's instances, with no pawl: what the control plane alone makes it cost. */
const singlesFleet = (workloads: number, image: string) =>
  fleetOf(workloads * REPLICAS, (name) => statefulSet(name, podOf(image), { replicas: 1 }));

const gatedFleet = (workloads: number, image: string) =>
  fleetOf(workloads, (name) => gatedSet(name, podOf(image), { replicas: REPLICAS }));

/** Commits, applies, and gives the milliseconds until every Pod is Ready on the image, with what `apply` gave. */
async function ship(project: Project, fleet, image: string, apply: () => Promise<object>) {
  project.repository.commit(fleet(WORKLOADS, image));
  let run: object;
  const requests = project.sandbox.countRequests();
  const ms = await project.untilReady(WORKLOADS * REPLICAS, image, async () => {
    run = await apply();
  });
  return { ms, run, writes: requests().filter(({ write }) => write) };
}

/** The control plane's own work decides most of a fleet's time, so these ratios have no target. */
function report(what: string, { ms, run }, theirs) {
  const cost = `pawl used ${duration(run.cpu)} of processor time and ${size(run.bytes)}`;
  note(what, `${count(ms / theirs.ms)} times as long as stock StatefulSets (${against(ms, theirs.ms)}; ${cost})`);
}

/** Every write of the run counts, its Events and Lease included. */
function judgeWrites(form: string, { writes }) {
  const kinds = new Map<string, number>();
  for (const { verb, resource, subresource } of writes) {
    const kind = `${verb} ${[resource, subresource].filter(Boolean).join("/")}`;
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  }
  const each = [...kinds].map(([kind, times]) => `${count(times)} ${kind}`).join(", ");
  atMost(4, `pawl's writes for each restart, ${form}`, writes.length / (WORKLOADS * REPLICAS), each);
}

function statusBranchOf({ repository: { bare }, statusBranch }: Project) {
  git(bare, "gc", "--quiet");
  const commits = Number(git(bare, "rev-list", "--count", statusBranch));
  return { commits, bytes: Number(git(bare, "rev-list", "--disk-usage", "--objects", statusBranch)) };
}

async function createAndRoll(defer: Defer, fleet, apply: (project: Project) => Promise<object>) {
  const { cluster, project: projectOf } = await benchCluster(defer);
  const project = await projectOf({});
  const created = await ship(project, fleet, "db:1", () => apply(project));
  const rolled = await ship(project, fleet, "db:2", () => apply(project));
  await cluster.stop();
  return { created, rolled };
}

/** Each side has a new cluster, so that neither pays for the other's Pods. */
export default async function fleet(defer: Defer) {
  const stock = await createAndRoll(defer, stockFleet, (project) => project.kubectl("apply"));
  const singles = await createAndRoll(defer, singlesFleet, (project) => project.kubectl("apply"));
  note("kubectl creating a StatefulSet for each Pod, against stock", against(singles.created.ms, stock.created.ms));
  note("its rollout to all of those at once", against(singles.rolled.ms, stock.rolled.ms));

  const { rolled } = await createAndRoll(defer, gatedFleet, (project) => project.pawl(["reconcile"]));
  report(`a rollout of ${WORKLOADS} gated StatefulSets`, rolled, stock.rolled);
  judgeWrites("gated", rolled);

  const project = await (await benchCluster(defer)).project({});
  const reconcile = () => project.pawl(["reconcile"]);

  const created = await ship(project, pawlFleet, "db:1", reconcile);
  report(`creating ${WORKLOADS} Workloads of ${REPLICAS}`, created, stock.created);
  const [rest] = await inTurns(3, async () => (await reconcile()).ms);
  note("no change", duration(rest));

  project.repository.commit(pawlFleet(WORKLOADS, "db:2"));
  const planned = await project.pawl(["plan", "-o", "json"]);
  const restarts = JSON.parse(planned.stdout).steps.filter(({ action }) => action === "Replace");
  assert.equal(restarts.length, WORKLOADS * REPLICAS);
  note(`the plan of ${count(restarts.length)} restarts`, duration(planned.ms));

  const before = statusBranchOf(project);
  const rollout = await ship(project, pawlFleet, "db:2", reconcile);
  report("rolling out a new image to all", rollout, stock.rolled);
  judgeWrites("with a template", rollout);
  const after = statusBranchOf(project);
  note(
    "that rollout on the status branch",
    `${after.commits - before.commits} commits, ${size(after.bytes - before.bytes)}`,
  );
}
