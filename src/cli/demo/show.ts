import config from "../../../examples/basic/config.yaml";
import service from "../../../examples/basic/service.yaml";
import web from "../../../examples/basic/workload.yaml";
import etcdService from "../../../examples/etcd/service.yaml";
import etcd from "../../../examples/etcd/workload.yaml";
import restart from "../../../examples/operations/restart.yaml";
import { ModelCluster } from "../../model/index.ts";
import { sleep } from "../../reconcile/cluster/wakeup.ts";
import { repositoryOf, Source } from "../../reconcile/commits/source.ts";
import { type Listener, type Settings, statusBranchOf } from "../../reconcile/index.ts";
import type { Address } from "../../reconcile/listen.ts";
import { Journal } from "../../reconcile/publish/journal.ts";
import { reconcileOn } from "../../reconcile/run/once.ts";
import { LiveStatus } from "../../reconcile/watch/live.ts";
import { servePage } from "../../reconcile/watch/page.ts";
import { interruption, print } from "../output.ts";
import { DemoRepository } from "./repository.ts";

/** How long the model rests after a step, and the show between two of its scenes. */
const STEP_TIME = 2000;
const SCENE_TIME = 4000;
const POLL_TIME = 2000;
const ETCD = "gcr.io/etcd-development/etcd";

/** `pawl demo --ui`: rollouts, a stall and a revert, over and over, at a pace that the eye can follow. */
export async function show(folder: string | undefined, address: Address): Promise<void> {
  const signal = interruption();
  const repository = await DemoRepository.create(folder);
  const [staging, production] = [
    new Environment(repository.settings, "staging"),
    new Environment(repository.settings, "production"),
  ];
  const live = () =>
    new Map([staging, production].flatMap(({ branch, live: { status } }) => (status ? [[branch, status]] : [])));
  const page = await servePage(await repositoryOf(repository.settings), address, "--listen", { poll: POLL_TIME, live });
  print(
    `The page is at ${page.url}\nThe git repository and the reconciler are real; the clusters are simulated. Ctrl-C ends it.\n\n`,
  );

  await repository.add({ ...filesOf("staging", 3), ...filesOf("production", 5) });
  await repository.commit("Add etcd and web");
  await Promise.all([staging, production].map((environment) => environment.reconcile(signal, false)));
  await repository.add({ "staging/restart.yaml": restart.replace(/workload: \S+/, "workload: web") });
  await repository.commit("Restart web in staging");
  await Promise.all([staging, production].map((environment) => environment.reconcile(signal, false)));

  const scene = async (what: string, change: () => Promise<void>) => {
    if (signal.aborted) return;
    print(`${what}\n`);
    await change();
    await Promise.all([staging, production].map((environment) => environment.reconcile(signal, true)));
    await sleep(SCENE_TIME, signal);
  };
  const update = (name: string, tag: string) => async () => {
    await repository.setImage(`${name}/etcd.yaml`, `${ETCD}:${tag}`);
    await repository.commit(`Update etcd in ${name} to ${tag}`);
  };
  for (let patch = 22; !signal.aborted; patch++) {
    await scene(
      "production takes a new image: the followers first, and the leader once it has handed over.",
      update("production", `v3.5.${patch}`),
    );
    await scene("staging takes a bad one. It stops at the first instance.", update("staging", `v3.5.${patch}-broken`));
    await sleep(3 * SCENE_TIME, signal);
    await scene("A revert heals it.", () => repository.git("revert", "--no-edit", "HEAD"));
  }
  await page.close();
}

function filesOf(name: string, members: number): Readonly<Record<string, string>> {
  const sized = etcd.replace("replicas: 3", `replicas: ${members}\n  rollout: {progressDeadlineSeconds: 5}`);
  const files = {
    "etcd.yaml": sized,
    "etcd-service.yaml": etcdService,
    "web.yaml": web,
    "config.yaml": config,
    "service.yaml": service,
  };
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [`${name}/${file}`, text]));
}

/** A model that takes real time over each step. */
class SlowCluster extends ModelCluster {
  pause: (() => Promise<void>) | undefined;

  override async waitForChange(until: number, signal?: AbortSignal): Promise<void> {
    const { pause } = this;
    this.pause = undefined;
    await pause?.();
    await super.waitForChange(until, signal);
  }
}

/** One `--name`, with a model of its own. */
class Environment {
  readonly branch: string;
  readonly live = new LiveStatus(() => this.#journal?.current()?.status);
  readonly #settings: Settings;
  readonly #cluster: SlowCluster;
  #journal: Journal | undefined;

  constructor(settings: Settings, name: string) {
    this.#settings = { ...settings, name, path: name, namespace: "shop" };
    this.#cluster = new SlowCluster({ source: name });
    this.branch = statusBranchOf(this.#settings);
  }

  async reconcile(signal: AbortSignal, slowly: boolean): Promise<void> {
    const [settings, cluster] = [this.#settings, this.#cluster];
    const listener: Listener = (event) => {
      this.live.listener(event);
      if (slowly && event.type === "step") cluster.pause = () => sleep(STEP_TIME, signal);
    };
    cluster.state.now = Math.max(cluster.state.now, Date.now());
    const repository = await repositoryOf(settings);
    const source = new Source(repository, settings, { server: false });
    const journal = new Journal(repository, settings, false, listener);
    await journal.read();
    this.#journal = journal;
    try {
      await reconcileOn({ settings, course: { signal }, cluster, source, journal, listener }, await source.tip());
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
}
