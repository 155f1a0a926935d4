import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { previewPlan } from "../reconcile/index.ts";
import {
  commentMarker,
  formatJson,
  type PlanDocument,
  planComment,
  planMarkdown,
  planText,
  planVerdict,
} from "../report/index.ts";
import { GitHubFailure } from "./client.ts";
import { upsertComment } from "./comment.ts";
import { SUMMARY_BYTES } from "./runner.ts";
import { failureMarkdown, type Step, warnUnlessFollowed } from "./step.ts";

/** A job's outputs may hold 1 MB in all, counted in UTF-16. */
const LONGEST_OUTPUT = 400_000;

export async function planStep(step: Step): Promise<number> {
  const { job, inputs, runner } = step;
  warnUnlessFollowed(step, job.pullRequest?.base, "This pull request is for");
  let plan: PlanDocument;
  try {
    plan = await makePlan(step);
  } catch (error) {
    // The last plan must not stay up as if it were this commit's.
    const { name } = inputs.settings;
    await comment(step, () => `${commentMarker(name)}\n${failureMarkdown("pawl could not make a plan", error)}`);
    throw error;
  }

  runner.log(planText(plan));
  runner.annotate(plan.diagnostics);
  await setOutputs(step, plan);
  const whole = planMarkdown(plan);
  // A UTF-16 unit takes at most three bytes.
  const fits = Buffer.byteLength(whole) <= SUMMARY_BYTES;
  await runner.summarize(fits ? whole : planComment(plan, { limit: Math.floor(SUMMARY_BYTES / 3) }));
  await comment(step, (limit) => planComment(plan, { limit, detailsUrl: job.runUrl }));

  if (!plan.verdict.blocked) return 0;
  runner.say("error", planVerdict(plan));
  return 1;
}

async function makePlan({ job, inputs }: Step): Promise<PlanDocument> {
  const { settings, offline } = inputs;
  const { ref, allowPrune, drift, rebind } = inputs.course;
  const options = { offline, allowPrune, drift, rebind };
  const { pullRequest } = job;
  if (pullRequest === undefined) {
    const queued = ref === undefined ? job.queued : undefined;
    return previewPlan(settings, { ...options, ref: ref ?? queued?.head, mergeInto: queued?.base });
  }

  const mergeInto = `refs/heads/${pullRequest.base}`;
  const plan = await previewPlan(settings, { ...options, ref: ref ?? pullRequest.proposed, mergeInto });
  // Reviewers know the head. The trial merge appears nowhere on their page.
  return ref === undefined ? { ...plan, commit: pullRequest.head } : plan;
}

async function setOutputs({ runner, temporary }: Step, plan: PlanDocument): Promise<void> {
  const json = formatJson(plan);
  const file = join(temporary, `pawl-plan-${randomUUID()}.json`);
  await writeFile(file, json);
  const fits = json.length <= LONGEST_OUTPUT;
  if (!fits) runner.say("notice", 'The plan is too large for the output "plan". Read the file that "plan-file" names.');
  const { changes, destructive, phase } = plan.verdict;
  const commit = plan.commit ?? "";
  await runner.setOutputs({ changes, destructive, phase, commit, plan: fits ? json.trimEnd() : "", "plan-file": file });
}

/** The check stands or falls by the plan, so a comment that cannot be written is only a warning. */
async function comment({ job, inputs, runner, client }: Step, render: (limit: number) => string): Promise<void> {
  const { repository, pullRequest } = job;
  if (pullRequest === undefined || !inputs.comment) return;
  try {
    const marker = commentMarker(inputs.settings.name);
    const outcome = await upsertComment(client, {
      repository,
      pullRequest,
      marker,
      author: inputs.commentAuthor,
      render,
    });
    if (outcome !== "outdated") runner.log(`The comment on #${pullRequest.number} is ${outcome}.`);
    else runner.say("notice", "The pull request has a newer commit, so this plan is only in the job summary.");
  } catch (error) {
    if (!(error instanceof GitHubFailure)) throw error;
    const advice =
      error.status === 403 ? " A comment needs `pull-requests: write`, which a fork's token never has." : "";
    runner.say("warning", `The plan is only in the job summary: ${error.message}.${advice}`);
  }
}
