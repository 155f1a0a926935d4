import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { until } from "../support/cluster/index.ts";
import { configMap, shop, signed } from "../support/manifests/shop.ts";
import { application, applications, OBJECTS_PER_FILE } from "./manifests.ts";
import { against, atLeast, atMost, count, inTurns, median, note, scaled, size, timed } from "./measure.ts";
import { benchCluster, type Defer, PATIENCE, type Project } from "./project.ts";

const OBJECTS = scaled(250) * OBJECTS_PER_FILE;
const PASSES = 15;
const SAMPLES = 5;
const COMMITS_PER_SAMPLE = scaled(1000);
/** The git mirror grows for 64 commits and starts afresh, so a sample is the least of the readings over its last 64. */
const COMMITS_READ = 64;
const COMMITS_PER_READING = 4;
const SECRET = "secret";

/** `pawl run`, which hears of a commit only by webhook. */
async function startDaemon(project: Project, ...flags: string[]) {
  const env = { PAWL_WEBHOOK_SECRET: SECRET, NODE_OPTIONS: "--expose-gc" };
  const { child, seen, result } = await project.start(["run", "--listen", "0", "--poll", "1h", ...flags], { env });
  const stop = () => child.kill("SIGTERM") && result;
  project.defer(stop);
  const [url] = await until("its address", () => /(?<="url":")[^"]+/.exec(seen.stdout));
  await until("it to converge", () => /"status pushed"|"phase":"Converged"/.test(seen.stdout), PATIENCE);

  const changes = new EventEmitter();
  const watching = new AbortController();
  project.defer(() => watching.abort());
  await project.cluster.api.follow(project.path("configmaps"), watching.signal, (_, { data }) => {
    for (const value of Object.values(data ?? {})) changes.emit(`value ${value}`);
  });
  /** The milliseconds from the webhook until a watch shows a ConfigMap that holds `value`. */
  const deliver = (value: string) => {
    const written = once(changes, `value ${value}`, { signal: AbortSignal.timeout(PATIENCE) });
    return timed(() => Promise.all([fetch(`${url}/webhook`, signed(SECRET)), written]));
  };
  return { child, seen, stop, deliver };
}

async function besideKubectl(project: Project) {
  await project.pawl(["reconcile"]);
  const [diff] = await inTurns(3, () => project.kubectl("diff"));
  const { seen, stop, deliver } = await startDaemon(project, "--drift-interval", "200ms", "--log-level", "debug");
  seen.stdout = "";
  const passes = () => [...seen.stdout.matchAll(/"seconds":([^,]+),"msg":"pass"/g)].map(([, each]) => each * 1000);
  await until(`${PASSES} passes`, () => passes().length >= PASSES);
  const pass = median(passes());
  const what = `pass over ${count(OBJECTS)} objects with no change, times as fast as kubectl diff`;
  atLeast(20, what, diff / pass, against(pass, diff));

  let version = 0;
  const [latency] = await inTurns(9, () => {
    project.repository.commit({ "app-0.yaml": application("app-0", `v${++version}`) });
    return deliver(`v${version}`);
  });
  atMost(0.2, "webhook to first write, as a share of kubectl diff", latency / diff, against(latency, diff));
  await stop();
}

/** One process in place of the six of an add, a commit and a push. */
function commitQuickly({ repository }: Project, text: string) {
  const commit =
    "commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 6\nChange\nfrom refs/heads/main^0";
  const input = `${commit}\nM 644 inline counter.yaml\ndata ${text.length}\n${text}`;
  execFileSync("git", ["fast-import", "--quiet", "--date-format=now"], { cwd: repository.bare, input });
}

async function memory(project: Project) {
  const { child, seen, deliver } = await startDaemon(project);
  const samples = Array.from({ length: SAMPLES }, () => []);
  for (let version = 1; version <= SAMPLES * COMMITS_PER_SAMPLE; version++) {
    commitQuickly(project, configMap("counter", `v${version}`));
    await deliver(`v${version}`);
    const left = (COMMITS_PER_SAMPLE - (version % COMMITS_PER_SAMPLE)) % COMMITS_PER_SAMPLE;
    if (left >= COMMITS_READ || left % COMMITS_PER_READING > 0) continue;
    seen.stderr = "";
    child.kill("SIGUSR2");
    samples[Math.ceil(version / COMMITS_PER_SAMPLE) - 1].push(
      await until("a collection", () => JSON.parse(seen.stderr)),
    );
  }
  const retained = samples.map((readings) =>
    Math.min(...readings.map(({ heapUsed, external }) => heapUsed + external)),
  );
  const what = `memory retained after ${count(SAMPLES * COMMITS_PER_SAMPLE)} commits, against ${count(2 * COMMITS_PER_SAMPLE)}`;
  // V8 is still compiling during the first sample.
  atMost(1.05, what, retained.at(-1) / retained[1], retained.map(size).join(", "));
  note(
    "most resident in those spans",
    samples.map((readings) => size(Math.max(...readings.map(({ rss }) => rss)))).join(", "),
  );
}

export default async function daemon(defer: Defer) {
  const { project } = await benchCluster(defer);
  await besideKubectl(await project(applications(OBJECTS)));
  await memory(await project(shop()));
}
