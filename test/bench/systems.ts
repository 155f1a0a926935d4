import { at } from "../support/cluster/api.ts";
import { startContainerCluster } from "../support/node/index.ts";
import { until } from "../support/wait.ts";
import { SYSTEMS } from "../systems/all.ts";
import { Site } from "../systems/site.ts";
import type { System } from "../systems/system.ts";
import { expectWhole, lacking } from "../systems/whole.ts";
import { WRITE_INTERVAL } from "../systems/writer.ts";
import { atMost, duration, median, note } from "./measure.ts";
import type { Defer } from "./project.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 2);

interface Sample {
  pause: number;
  failed: number;
  lost: number;
}

export default async function systems(defer: Defer, names: string[]) {
  const known = SYSTEMS.map(({ profile }) => profile);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no system ${unknown}. The systems are ${known.join(", ")}.`);
  const cluster = await startContainerCluster();
  defer(cluster.stop);
  const rows = [];
  for (const system of SYSTEMS.filter(({ profile }) => names.length === 0 || names.includes(profile))) {
    const site = await Site.open(cluster, system, "gated");
    try {
      rows.push(row(system, await measure(site)));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
    await site.end();
    await until("its Pods to end", async () => (await site.pods()).length === 0, 300_000);
  }
  console.log(`\nThe longest pause in writes, and the writes that failed, in each of ${ROUNDS} runs:\n`);
  console.log("| System | Rollout under pawl | Rollout by the StatefulSet | Its own switchover |\n|---|---|---|---|");
  console.log(rows.join("\n"));
}

/** One StatefulSet serves all three columns: pawl gates it, and then hands it back. */
async function measure(site: Site) {
  const [pawl, stock, own]: Sample[][] = [[], [], []];
  await site.deploy();
  for (let round = 0; round < ROUNDS; round++) {
    pawl.push(await sample(site, "under pawl", rollUnderPawl));
    own.push(await sample(site, "its own switchover", switchOver));
  }
  await expectWhole(site);
  for (const [file, objects] of Object.entries(site.files)) {
    site.files[file] = objects.filter(({ kind }) => kind !== "Workload");
  }
  await site.ship("Hand the StatefulSet back");
  for (let round = 0; round < ROUNDS; round++) stock.push(await sample(site, "by the StatefulSet", rollByItself));
  return { pawl, stock, own };
}

async function sample(site: Site, what: string, work: (site: Site) => Promise<unknown>): Promise<Sample> {
  const { writer, system } = site;
  const [before, began] = [writer.acknowledged.size, performance.now()];
  const { pause, failed } = await writer.during(async () => {
    await work(site);
    // A second of writes, since a pause may come after the work seems done.
    await writer.next(1000 / WRITE_INTERVAL);
  });
  const took = performance.now() - began;
  const keys = [...writer.acknowledged.keys()].slice(before);
  const missing = async () => new Set(Object.values(await lacking(site, keys)).flat()).size;
  const lost = await until("the copies to catch up", async () => (await missing()) === 0, 30_000).then(
    () => 0,
    missing,
  );
  note(`${system.profile}, ${what}`, `${duration(pause)}, ${failed} failed, ${lost} lost, in ${duration(took)}`);
  return { pause, failed, lost };
}

function rollUnderPawl(site: Site) {
  site.switchImage();
  return site.ship("Upgrade");
}

async function rollByItself(site: Site) {
  site.switchImage();
  const path = at("statefulsets", site.namespace, site.system.workload);
  await site.cluster.api.patch(path, { spec: { template: site.set.template } });
  await site.kubectl(["rollout", "status", `statefulset/${site.system.workload}`, "--timeout=5m"]);
}

async function switchOver(site: Site) {
  const { leaders, switchover } = site.system;
  const [leader] = await leaders(site);
  // A system may refuse for a moment after a rollout.
  await until("a switchover", () => switchover(site, leader).then(() => true));
  await until("another leader", async () => {
    const now = await leaders(site);
    return now.length > 0 && !now.includes(leader);
  });
}

function row({ profile }: System, { pawl, stock, own }: Record<string, Sample[]>): string {
  const [ours, theirs] = [pawl, own].map((samples) => median(samples.map(({ pause }) => pause)));
  // A pause is known only to within the time between two writes.
  const what = `${profile}: a rollout's pause beyond that of its own switchover, in ms`;
  atMost(WRITE_INTERVAL, what, ours - theirs, `${duration(ours)} against ${duration(theirs)}`);
  return `| ${[profile, ...[pawl, stock, own].map(cell)].join(" | ")} |`;
}

function cell(samples: Sample[]): string {
  const each = (figure: (sample: Sample) => unknown) => samples.map(figure).join(", ");
  const lost = samples.some(({ lost }) => lost > 0) ? `; **${each(({ lost }) => lost)} acknowledged and lost**` : "";
  return `${each(({ pause }) => (pause / 1000).toFixed(2))} s; ${each(({ failed }) => failed)} failed${lost}`;
}
