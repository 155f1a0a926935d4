import { Failure } from "../api/failure.ts";
import { WAIT_EXIT_CODES } from "../api/waited.ts";
import { waitFor } from "../reconcile/watch/wait.ts";
import { waitedText, waitingLine } from "../report/waited.ts";
import { fenced } from "../status/markdown.ts";
import type { Step } from "./step.ts";

export async function waitStep({ inputs, runner }: Step, signal: AbortSignal | undefined): Promise<number> {
  const { settings, workload, course } = inputs;
  if (workload === undefined) throw new Failure('The mode wait needs the input "workload", as in shop/db.');
  if (settings.simulate) throw new Failure('The mode wait reads a real cluster. Remove the input "simulate".');
  const waited = await waitFor(settings, workload, { timeout: course.timeout, signal }, (each) =>
    runner.log(waitingLine(each)),
  );
  const text = waitedText(waited).trimEnd();
  if (waited.phase === "Converged") runner.log(text);
  else runner.say("error", text);
  await runner.setOutputs({ phase: waited.phase });
  await runner.summarize(`${fenced("text", text.split("\n"))}\n`);
  return WAIT_EXIT_CODES[waited.phase];
}
