import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../api/failure.ts";
import { createSender, type Environment, GitFailure } from "../git/index.ts";
import { GitHubClient } from "./client.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import { readJob } from "./job.ts";
import { planStep } from "./plan-step.ts";
import { reconcileStep } from "./reconcile-step.ts";
import { Runner } from "./runner.ts";
import { failureMarkdown, reasonOf } from "./step.ts";
import { waitStep } from "./wait-step.ts";

const STEPS = { plan: planStep, reconcile: reconcileStep, wait: waitStep };

/** What action.yml runs. It gives the exit code. */
export async function runAction(
  env: Environment,
  write: (text: string) => void,
  signal?: AbortSignal,
): Promise<number> {
  const runner = new Runner(env, write);
  try {
    const job = await readJob(env);
    const given = readInputs(env, job);
    const client = new GitHubClient({
      apiUrl: job.apiUrl,
      token: given.token,
      send: createSender(env),
      wait(milliseconds, reason) {
        runner.log(`Trying again in ${Math.ceil(milliseconds / 1000)} s: ${reason}`);
        return sleep(milliseconds);
      },
    });
    const temporary = env.RUNNER_TEMP || tmpdir();
    return await withKubeconfig(given, temporary, (inputs) => {
      const step = { job, inputs, runner, client, temporary };
      return STEPS[inputs.mode](step, signal);
    });
  } catch (error) {
    if (!(error instanceof Failure || error instanceof GitFailure)) throw error;
    runner.say("error", reasonOf(error));
    await runner.summarize(failureMarkdown("pawl failed", error));
    return 1;
  }
}

async function withKubeconfig<T>(inputs: Inputs, folder: string, work: (inputs: Inputs) => Promise<T>): Promise<T> {
  if (inputs.kubeconfigText === undefined) return work(inputs);
  const kubeconfig = join(folder, `pawl-kubeconfig-${randomUUID()}`);
  await writeFile(kubeconfig, inputs.kubeconfigText, { mode: 0o600 });
  try {
    return await work({ ...inputs, settings: { ...inputs.settings, kubeconfig } });
  } finally {
    await rm(kubeconfig, { force: true });
  }
}
