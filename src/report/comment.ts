import type { Diagnostic } from "../api/diagnostic.ts";
import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import { diagnosticItems } from "../status/dashboard.ts";
import { alert, blocks, bullets, code, fenced, htmlCode, section, table, text } from "../status/markdown.ts";
import { badge } from "../status/pages.ts";
import { count, shorten } from "../status/plain-text.ts";
import { stepTarget } from "../status/wording.ts";
import { diffLines } from "./diff.ts";
import {
  caveats,
  type Diff,
  describeParticipants,
  describePlanOverride,
  foldCommand,
  OVERRIDE_ADVICE,
  objectDiffs,
  outline,
  planVerdict,
  provenance,
  type Rollout,
  stepTags,
} from "./outline.ts";
import type { PlanDocument, PlanStep } from "./plan.ts";

/** The most characters that GitHub takes in a comment. */
export const COMMENT_LIMIT = 65_536;

export interface CommentOptions {
  readonly limit?: number;
  /** Where the whole plan is, should the comment be cut. */
  readonly detailsUrl?: string;
}

/** How many items each part may show. */
type Room = Readonly<Record<(typeof CUTS)[number][0], number>>;

/** What gives way, in order, and down to how many items. Whole items go, so no block is ever left open. */
const CUTS = [
  ["diffLines", 20],
  ["diffs", 0],
  ["objects", 10],
  ["steps", 10],
  ["notes", 10],
  ["diagnostics", 20],
  ["rollouts", 0],
  ["objects", 0],
  ["notes", 0],
  ["diagnostics", 0],
  ["deletions", 0],
  ["losses", 0],
] as const;

const ALL = Number.POSITIVE_INFINITY;
const WHOLE: Room = {
  diffLines: ALL,
  diffs: ALL,
  objects: ALL,
  steps: ALL,
  notes: ALL,
  diagnostics: ALL,
  rollouts: ALL,
  deletions: ALL,
  losses: ALL,
};

const LONGEST_HEADLINE = 60;
const LONGEST_DIFF_LINE = 2000;

/** A comment of ours starts with this. Manifest text can hold the same characters, so look at the start only. */
export function commentMarker(name: string): string {
  return `<!-- pawl plan: ${encodeURIComponent(name).replaceAll("--", "-%2D")} -->`;
}

export function planMarkdown(plan: PlanDocument): string {
  return layOut(plan)(WHOLE, "");
}

export function planComment(plan: PlanDocument, { limit = COMMENT_LIMIT, detailsUrl }: CommentOptions = {}): string {
  const render = layOut(plan);
  const marker = `${commentMarker(plan.name)}\n`;
  const whole = marker + render(WHOLE, "");
  if (whole.length <= limit) return whole;

  const notice = alert("NOTE", `This plan is cut to fit. The whole of it is in ${whereWhole(detailsUrl)}.`);
  const within = (room: Room) => marker + render(room, notice);
  let room = WHOLE;
  for (const [part, least] of CUTS) {
    const fits = (items: number) => within({ ...room, [part]: items }).length <= limit;
    if (fits(least)) return within({ ...room, [part]: largest(least, Math.min(room[part], limit), fits) });
    room = { ...room, [part]: least };
  }
  return within(room);
}

function whereWhole(url: string | undefined): string {
  if (url === undefined || !/^https?:\/\/[\w.:/%?=&~+-]+$/.test(url)) return "the job summary, or from `pawl plan`";
  return `[the job summary](${url})`;
}

/** It returns only a number that was seen to fit, as `least` has been. */
function largest(least: number, most: number, fits: (items: number) => boolean): number {
  let [low, high] = [least, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Escapes and diffs once, since cutting renders many times. */
function layOut(plan: PlanDocument): (room: Room, notice: string) => string {
  const { rollouts, objects } = outline(plan);
  const verdict = splitVerdict(plan);
  const losses = destructiveItems(plan, "data");
  const deletions = destructiveItems(plan, "object");
  const workloads = rollouts.map(rolloutSection);
  const objectRows = objects.map((step) => [`${step.wave}`, actionCell(step), code(describeObject(step)), why(step)]);
  const diffs = [
    ...rollouts.flatMap(({ key, diffs }) => diffs.map((diff) => ({ ...diff, title: `${key}: ${diff.title}` }))),
    ...objectDiffs(objects),
  ].map(foldedDiff);
  const operations = plan.operations.map((operation) => [
    code(keyOf(operation)),
    `${operation.type} of ${code(operation.workload)}`,
    text(describeParticipants(operation)),
    `${badge(operation.phase)}${operation.message ? `: ${text(operation.message)}` : ""}`,
  ]);
  const overrides = plan.overrides.map((override) => text(describePlanOverride(override)));
  const waits = plan.waits.map(({ workload, message }) => `${workload ? `${code(workload)}: ` : ""}${text(message)}`);
  const errors = diagnosticItems(plan.diagnostics.filter((found) => found.severity === "error"));
  const isStale = ({ code }: Diagnostic) => code === "NoSnapshot" || code === "SnapshotBehind";
  const stale = plan.diagnostics.filter(isStale).map(({ message }) => text(message));
  const remarks = diagnosticItems(plan.diagnostics.filter((found) => found.severity !== "error" && !isStale(found)));
  const assumed = caveats(plan).slice(0, 10).map(text).join(" ");
  // These change how every step is to be read, so they do not go in the small print.
  const doubtful =
    plan.truncated ||
    plan.source === "simulated" ||
    (plan.source === "offline" && !plan.snapshot && stale.length === 0);

  return (room, notice) =>
    `${blocks(
      `## ${verdictSign(plan)} pawl${plan.name === "default" ? "" : ` ${code(plan.name)}`}: ${verdict.headline}`,
      verdict.detail,
      alert("WARNING", blocks(...stale)),
      alert("CAUTION", section(`**Loss of data: ${count(losses.length, "step")}**`, bullets(losses, room.losses))),
      alert(
        "WARNING",
        section(`**Destructive: ${count(deletions.length, "step")}**`, bullets(deletions, room.deletions)),
      ),
      notice,
      doubtful && alert("NOTE", assumed),
      section("### Errors", bullets(errors, room.diagnostics)),
      section(plan.steps.length > 0 ? "### Still waiting at the end" : "### Waiting", bullets(waits, room.notes)),
      section(
        "### Operations",
        table(["Operation", "What", "Participants", "Expected outcome"], operations, room.notes),
      ),
      ...firstOf(workloads, room.rollouts, "more Workload", (render) => render(room.steps)),
      section(
        rollouts.length > 0 ? "### Other objects" : "### Objects",
        table(["Wave", "Step", "Object", "Why"], objectRows, room.objects),
      ),
      overrides.length > 0 &&
        blocks("### Overrides", bullets(overrides, room.notes), `${OVERRIDE_ADVICE} ${code(foldCommand(plan))}.`),
      section("### Warnings and notices", bullets(remarks, room.notes)),
      section("### Diffs", blocks(...firstOf(diffs, room.diffs, "more diff", (render) => render(room.diffLines)))),
      `<sub>${text(provenance(plan))}${doubtful ? "" : ` ${assumed}`}</sub>`,
    )}\n`;
}

function firstOf<T>(items: readonly T[], limit: number, noun: string, render: (item: T) => string): readonly string[] {
  const shown = items.slice(0, limit).map(render);
  return items.length > limit ? [...shown, `… and ${count(items.length - limit, noun)}.`] : shown;
}

/** A verdict that would wrap as a heading leaves its counts to the line below. */
function splitVerdict(plan: PlanDocument): { readonly headline: string; readonly detail: string } {
  const whole = planVerdict(plan);
  if (whole.length <= LONGEST_HEADLINE) return { headline: whole, detail: "" };
  const [first = "", ...rest] = whole.split(/(?<=\.) /);
  if (first.length <= LONGEST_HEADLINE) return { headline: first, detail: rest.join(" ") };
  return { headline: `${count(plan.steps.filter((step) => !step.underWay).length, "step")}.`, detail: whole };
}

function verdictSign({ verdict }: PlanDocument): string {
  if (verdict.dataLoss) return "🔥";
  if (verdict.blocked) return "❌";
  if (verdict.destructive || verdict.unreliable) return "⚠️";
  return verdict.changes ? "📋" : "✅";
}

function destructiveItems(plan: PlanDocument, what: PlanStep["destructive"]): readonly string[] {
  return plan.steps
    .filter((step) => step.destructive === what)
    .map((step) => `${step.action} ${code(stepTarget(step))}: ${why(step)}`);
}

function actionCell({ action, destructive }: PlanStep): string {
  const label = action === "Replace" ? "Replace&nbsp;(restart)" : action;
  return destructive ? `**${label}**` : label;
}

function why(step: PlanStep): string {
  const tags = stepTags(step);
  return `${text(step.reason)}${tags.length > 0 ? ` <em>(${text(tags.join(", "))})</em>` : ""}`;
}

function rolloutSection({ key, summary, strategies, steps }: Rollout): (limit: number) => string {
  const rows = steps.map(({ step, target, place }) => [
    `${step.wave}`,
    actionCell(step),
    place ? `${code(target)} (${text(place)})` : code(target),
    why(step),
  ]);
  const facts = [`**${summary}**`, ...strategies.slice(0, 5).map((strategy) => `Strategy: ${text(strategy)}`)];
  return (limit) =>
    blocks(`### Workload ${code(key)}`, facts.join("<br>\n"), table(["Wave", "Step", "On", "Why"], rows, limit));
}

function foldedDiff({ title, changes }: Diff): (limit: number) => string {
  const lines = diffLines(changes).map(({ sign, text }) => `${sign} ${shorten(text, LONGEST_DIFF_LINE)}`);
  const summary = `<summary>${htmlCode(title)} (${count(changes.length, "field")})</summary>`;
  const fold = (shown: readonly string[]) => blocks(`<details>${summary}`, fenced("diff", shown), "</details>");
  const whole = fold(lines);
  return (limit) =>
    lines.length <= limit
      ? whole
      : fold([...lines.slice(0, limit), `  … and ${count(lines.length - limit, "more line")}`]);
}

export function diagnosticsMarkdown(diagnostics: readonly Diagnostic[]): string {
  return diagnostics.length > 0 ? `${bullets(diagnosticItems(diagnostics))}\n` : "";
}
