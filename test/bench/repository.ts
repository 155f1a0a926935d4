import assert from "node:assert/strict";
import { git } from "../support/git.ts";
import { configMap, database } from "../support/manifests/shop.ts";
import { scratch } from "../support/pawl.ts";
import { addFiles, addStatusCommits, YEAR } from "./bulk.ts";
import { applications } from "./manifests.ts";
import { atMost, count, duration, note, size } from "./measure.ts";
import { openPage } from "./page.ts";
import { benchCluster, type Defer, type Project } from "./project.ts";
import { beside, type Run, sideBySide } from "./runs.ts";

const ROUNDS = 5;
const OBJECTS = 100;
const PATH = ["--path", "deploy"];

export const MANIFESTS = Object.fromEntries(
  Object.entries({ ...applications(OBJECTS), "db.yaml": database(), "settings.yaml": configMap("settings") }).map(
    ([name, text]) => [`deploy/${name}`, text],
  ),
);

const firstRun = (project: Project, codes = [0]) =>
  project.pawl(["reconcile", ...PATH], { cache: scratch("cache"), codes });
const idleRun = (project: Project) => project.pawl(["reconcile", ...PATH]);
const MiB = ({ bytes }: Run) => bytes / 2 ** 20;

async function filesOutside(alone: Project, deployed: () => Promise<Project>, mebibytes: number) {
  const project = await deployed();
  await addFiles(project.repository, mebibytes);
  await idleRun(project);
  const outside = `${count(mebibytes)} MiB outside --path`;
  const [ours, theirs] = await sideBySide(
    ROUNDS,
    () => firstRun(project),
    () => firstRun(alone),
  );
  const idle = await idleRun(project);
  atMost(150, `MiB at the peak with ${outside}`, Math.max(MiB(ours), MiB(idle)), `${size(theirs.bytes)} with nothing`);
  atMost(1.5, "that first run, against the same manifests alone", ours.ms / theirs.ms, beside(ours, theirs));

  git(project.repository.bare, "config", "uploadpack.allowFilter", "false");
  const cache = scratch("cache");
  const whole = () => project.pawl(["reconcile", ...PATH], { cache, codes: [0, 1] });
  const first = await whole();
  if (first.code === 0) {
    const peaks = [first, await whole()].map(({ bytes }) => size(bytes));
    note("with no filter", `${duration(first.ms)} and ${peaks[0]}; from the cache, ${peaks[1]}`);
  } else {
    assert.match(first.output, /larger than the limit/);
    note("with no filter", `refused after ${duration(first.ms)}, in ${size(first.bytes)}`);
  }
  project.repository.remove();
}

/** The page shows the last 200 commits, so the short branch has that many. */
async function statusBranch(short: Project, long: Project) {
  await addStatusCommits(short.repository, short.statusBranch, 200);
  await addStatusCommits(long.repository, long.statusBranch, YEAR);
  const cold = (project: Project) => ["--repo", project.url, "--cache-dir", scratch("cache")];
  const interfaces = {
    "a new runner's first pass": firstRun,
    "pawl status": (project: Project) =>
      project.local(["status", ...cold(project), "--name", project.sandbox.namespace]),
    "the page with a timeline": (project: Project) => openPage(project, cold(project)),
  };
  for (const [name, run] of Object.entries(interfaces)) {
    const [ours, theirs] = await sideBySide(
      ROUNDS,
      () => run(long),
      () => run(short),
    );
    atMost(1.2, `${name}, ${count(YEAR)} status commits against 200`, ours.ms / theirs.ms, beside(ours, theirs));
  }
}

export default async function repository(defer: Defer) {
  const cluster = await benchCluster(defer);
  const deployed = async () => {
    const project = await cluster.project(MANIFESTS);
    await idleRun(project);
    return project;
  };
  const alone = await deployed();
  for (const mebibytes of [100, 1024]) await filesOutside(alone, deployed, mebibytes);
  await statusBranch(alone, await deployed());
}
