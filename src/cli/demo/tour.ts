import config from "../../../examples/basic/config.yaml";
import service from "../../../examples/basic/service.yaml";
import workload from "../../../examples/basic/workload.yaml";
import buffer from "../../../examples/pipeline/buffer.yaml";
import consumer from "../../../examples/pipeline/consumer.yaml";
import producer from "../../../examples/pipeline/producer.yaml";
import {
  logProgress,
  previewPlan,
  reconcile,
  type Settings,
  statusBranchOf,
  type Verdict,
} from "../../reconcile/index.ts";
import { planText, statusText, statusVerdict } from "../../report/index.ts";
import { commandLine } from "../../status/commands.ts";
import { print, styleOf } from "../output.ts";
import { DemoRepository } from "./repository.ts";

/** Longer than the progress deadline, and no wait at all on the model's clock. */
const TIMEOUT = 3_600_000;

/** `pawl demo`: a real repository and the real reconciler, on the model. */
export async function tour(folder: string | undefined): Promise<void> {
  const repository = await DemoRepository.create(folder);
  const demo = new Demo(repository);
  print("A tour of pawl. The git repository and the reconciler are real; the cluster is simulated.\n");

  demo.chapter("Deploy", "Three instances with a volume each, their ConfigMap and a Service.");
  await repository.add({ "web.yaml": workload, "config.yaml": config, "service.yaml": service });
  await demo.commit("Add web");
  await demo.reconcile("converged");

  demo.chapter("Plan", "A new image, not committed yet. The plan lists each step in order.");
  await repository.setImage("web.yaml", "busybox:1.37");
  await demo.plan();

  demo.chapter("Roll out", "The same steps, one instance at a time.");
  await demo.commit("Update web");
  await demo.reconcile("converged");

  demo.chapter("A bad image", "One instance takes it and stalls. The other two are not touched.");
  await repository.setImage("web.yaml", "busybox:broken");
  await demo.commit("Update web again");
  await demo.reconcile("stalled");

  demo.chapter("Revert", "The stalled instance is replaced at once. Nobody deletes a Pod by hand.");
  print("$ git revert HEAD\n");
  await repository.git("revert", "--no-edit", "HEAD");
  await demo.reconcile("converged");

  demo.chapter("A pipeline", "A producer and a consumer depend on a buffer that a restart empties.");
  await repository.add({ "buffer.yaml": buffer, "consumer.yaml": consumer, "producer.yaml": producer });
  await demo.commit("Add a pipeline");
  await demo.reconcile("converged");

  demo.chapter("Pause and drain", "The buffer's image has a PauseAndDrain rule, so its upgrade loses no message.");
  await repository.setImage("buffer.yaml", "busybox:1.37");
  await demo.commit("Update the buffer");
  await demo.reconcile("converged");

  demo.chapter("Where to go from here", "Each run above left a commit on the status branch.");
  print(nextSteps(repository.settings));
}

function nextSteps(settings: Settings): string {
  const branch = statusBranchOf(settings);
  const folder = commandLine([settings.repo]);
  return `  git -C ${folder} log --oneline ${branch}
  git -C ${folder} show ${branch}:README.md

Edit the files, and carry on with this simulated cluster:
  pawl plan --simulate --repo ${folder} --cache-dir ${folder}/.git/pawl

See a rollout on the page:
  pawl demo --ui

Use the cluster of your kubeconfig's current context:
  pawl plan --repo ${folder}
  pawl reconcile --repo ${folder}

In a checkout of pawl, \`npx pawl\` is the command, and \`npm run cluster\` starts a control plane to try it on.
`;
}

class Demo {
  readonly #repository: DemoRepository;
  readonly #style = styleOf(process.stdout);
  #chapters = 0;

  constructor(repository: DemoRepository) {
    this.#repository = repository;
  }

  chapter(title: string, text: string): void {
    const heading = `${++this.#chapters}. ${title}`;
    print(`\n${this.#style.color ? `\x1b[1m${heading}\x1b[22m` : heading}\n${text}\n\n`);
  }

  async commit(subject: string): Promise<void> {
    print(`$ git commit -m "${subject}"\n`);
    await this.#repository.commit(subject);
  }

  async plan(): Promise<void> {
    print("$ pawl plan --simulate\n");
    print(indented(planText(await previewPlan(this.#repository.settings), this.#style)));
  }

  async reconcile(expected: Verdict): Promise<void> {
    print("$ pawl reconcile --simulate\n");
    const listener = logProgress((line) => print(indented(`${line}\n`)), this.#style, false);
    const { verdict, status } = await reconcile(this.#repository.settings, { timeout: TIMEOUT }, listener);
    print(indented(verdict === "converged" ? `${statusVerdict(status)}\n` : `\n${statusText(status, this.#style)}`));
    if (verdict !== expected) throw new Error(`the demo's run ended ${verdict}, and not ${expected}`);
  }
}

function indented(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}
