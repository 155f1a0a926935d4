import { type Listener, logProgress, type Reconciled, reconcile } from "../reconcile/index.ts";
import { statusMarkdown, statusText, statusVerdict } from "../report/index.ts";
import { GitHubFailure } from "./client.ts";
import { type CommitStatus, setCommitStatus } from "./commit-status.ts";
import { SUMMARY_BYTES } from "./runner.ts";
import { reasonOf, type Step, warnUnlessFollowed } from "./step.ts";

const STATES = { 0: "success", 1: "failure", 2: "pending" } as const;

export async function reconcileStep(step: Step, signal: AbortSignal | undefined): Promise<number> {
  const { job, inputs, runner } = step;
  warnUnlessFollowed(step, job.pushedBranch, "This push is to");
  if (inputs.settings.simulate) runner.say("notice", "Simulated: this runs on a model, and touches no cluster.");

  const log = logProgress((line) => runner.log(line), { color: false });
  let commit: string | undefined;
  const listener: Listener = (event) => {
    if (event.type === "commit") commit = event.commit;
    log(event);
  };
  let result: Reconciled;
  try {
    result = await reconcile(inputs.settings, { ...inputs.course, signal }, listener);
  } catch (error) {
    if (commit !== undefined) await report(step, commit, "error", reasonOf(error));
    throw error;
  }

  const { status, statusRefused, steps, exitCode } = result;
  runner.log(statusText(status));
  runner.annotate(status.diagnostics);
  await runner.setOutputs({
    changes: steps.length > 0,
    destructive: steps.some(({ destructive }) => destructive !== undefined),
    phase: status.phase,
    commit: status.commit,
  });
  const whole = statusMarkdown(status);
  const fits = Buffer.byteLength(whole) <= SUMMARY_BYTES;
  await runner.summarize(
    fits ? whole : `## pawl: ${status.phase}\n\nThe rest is too large to show: see the status branch.\n`,
  );
  await report(step, status.commit, STATES[exitCode], statusVerdict(status));

  if (statusRefused) {
    const advice = "It needs `contents: write`, and no rule that protects that branch.";
    runner.say(
      "error",
      `The status branch cannot be pushed, so plans of pull requests go by an old snapshot. ${advice}`,
    );
  }

  // Work that is left over is what `no-wait` asks for.
  if (exitCode === 0 || (exitCode === 2 && inputs.course.wait === false)) return statusRefused ? 1 : 0;
  runner.say("error", statusVerdict(status));
  return exitCode;
}

async function report(step: Step, commit: string, state: CommitStatus["state"], description: string): Promise<void> {
  const { job, inputs, runner, client } = step;
  if (!inputs.commitStatus) return;
  // A model's success must not pass for the cluster's.
  const name = inputs.settings.simulate ? `${inputs.settings.name}/simulated` : inputs.settings.name;
  try {
    await setCommitStatus(client, { repository: job.repository, commit, name, state, description, url: job.runUrl });
  } catch (error) {
    if (!(error instanceof GitHubFailure)) throw error;
    const advice = error.status === 403 ? " It needs `statuses: write`." : "";
    runner.say("warning", `The commit status was not set: ${error.message}.${advice}`);
  }
}
