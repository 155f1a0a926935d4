import fc from "fast-check";
import { expect, test } from "vitest";
import * as report from "../../../src/report/index.ts";
import { statusOf } from "../../../src/status/index.ts";
import { code, text } from "../../../src/status/markdown.ts";
import { Branch, FIRST, instance, NOON, operation, SECOND, standing, step, view, workload } from "../status/samples.ts";
import { forecastOf, planOf, rendered } from "./plans.ts";

const PIECES = [
  ...[
    "`",
    "```",
    "\n````\n",
    "~~~",
    "|",
    "\\|",
    "\\",
    "*",
    "**",
    "_",
    "~~",
    "$",
    "# ",
    "> ",
    "- ",
    "1. ",
    "1)",
    "---",
    "===",
    "!",
  ],
  ...[
    "<script>",
    "</details>",
    "</code>",
    "</summary>",
    "<img src=x>",
    "<!--",
    "-->",
    "&lt;",
    "&#64;octo",
    "[a](b)",
    "[^1]",
    "[!NOTE]",
    "[ ] ",
  ],
  ...[
    "@octo",
    "@org/team",
    "@sha256:",
    "#12",
    "GH-3",
    ":smile:",
    "https://example.test",
    "www.example.test",
    "a@example.test",
  ],
  ...[
    "::error::",
    "\n::stop-commands::x",
    "\n  ::add-mask::",
    "##[group]",
    "##",
    "[",
    ":",
    "\u001b[2J",
    "\u009b",
    "\u202e",
    "\u200b",
    "\0",
  ],
  ...["\n", "\n\n", "\r", "\r\n", "\u2028", "\u0085", "\u00a0", "\t", " ", "    ", "word"],
];
const hostile = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 6 })
  .map((pieces) => pieces.join(""))
  .filter((value) => value.trim() !== "");

const RUNS = { seed: 4, numRuns: 60 };

/** Every field that a manifest, a hook, a server or a commit message can fill holds `said`. */
function standingWith(said) {
  const wait = { code: "HookFailing", kind: "progress", message: said };
  const override = { target: { field: "replicas", pool: said }, value: said, base: said, operation: said };
  const db = workload({
    phase: "Stalled",
    declared: "m2",
    suspended: said,
    waits: [wait],
    overrides: [override],
    pausedFor: [said],
    drifted: [said],
    group: said,
    queue: ["db-1"],
    atRisk: { code: "NotHealthy", message: said },
    handOver: { instance: said, node: said },
    upgrade: { strategy: "PauseAndDrain", field: said, rule: said, drain: { phase: "pausing", dependents: [said] } },
    instances: [
      instance("db-1", { condition: said, role: said, node: said, memberId: said, pool: said, spread: said }),
    ],
  });
  const participants = [{ name: said, part: "add", done: false, condition: said }];
  return standing({
    phase: "Stalled",
    workloads: [db],
    operations: [operation({ phase: "Running", message: said, workload: said, participants })],
    objects: [{ apiVersion: "v1", kind: said, namespace: "", name: said, phase: "Stalled", message: said }],
    waits: [wait],
    drift: [{ kind: said, namespace: "", name: said, change: "edited", fields: [{ field: said, manager: said }] }],
    diagnostics: [{ severity: "error", code: "Refused", message: said, file: said }],
  });
}

function stepsWith(said) {
  const diff = [
    { path: said, before: said, after: { [said]: [said] } },
    { path: "data", before: `${said}\nold`, after: `${said}\n${said}` },
    { path: said, hidden: true },
  ];
  return [
    step({ reason: said, diff, strategy: { name: "Rolling", field: said, rule: said }, destructive: "data" }),
    step({ kind: said, name: said, instance: undefined, reason: said, diff, destructive: "object" }),
  ];
}

function planWith(said) {
  const stands = standingWith(said);
  const forecast = forecastOf(stepsWith(said), { before: stands, after: stands, diagnostics: stands.diagnostics });
  return planOf(forecast, { name: said, assumptions: [said] });
}

async function branchWith(said) {
  const branch = new Branch();
  await branch.pass({ commit: SECOND });
  const { message } = await branch.pass({
    credits: new Map([[`shop/db ${SECOND} ${FIRST}`, [{ id: "a", subject: said, author: said }]]]),
    subject: said,
    author: said,
    flags: { stateNamespace: said },
    causes: new Map([
      [
        "Workload shop/db",
        { commits: [{ id: "a", subject: said, author: said }], changes: [{ path: said, before: said }], heal: said },
      ],
    ]),
    cluster: { id: "1", description: said },
    standing: standingWith(said),
    steps: stepsWith(said),
    view: view({}, { suspensions: [{ reason: said, since: NOON }] }),
  });
  return { files: branch.files, message, status: statusOf(await branch.read()) };
}

function expectInertInLog(output) {
  expect(output).not.toMatch(/^\s*::|##\[/m);
  expect(output).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}]/u);
}

const structureOf = ({ elements }) =>
  elements.map(({ path, attributes }) => [path, attributes.map(({ name }) => name)]);

function expectInertInMarkdown(markdown, harmless) {
  expectInertInLog(markdown);
  const page = rendered(markdown);
  expect(structureOf(page)).toEqual(structureOf(harmless));
  const prose = page.texts.filter(({ within }) => !within.includes("code")).map(({ text }) => text);
  expect(prose.join("\n")).not.toMatch(/(?<![a-z0-9])@\w|#\d|\bGH-\d|:smile:/i);
}

test("a comment has the same elements whatever the text in it, and mentions nobody", () => {
  const harmless = rendered(report.planComment(planWith("word")));
  fc.assert(
    fc.property(hostile, (said) => expectInertInMarkdown(report.planComment(planWith(said)), harmless)),
    RUNS,
  );
});

test("so does each page of the status branch", async () => {
  const pages = [...(await branchWith("word")).files].filter(([path]) => path.endsWith(".md"));
  const harmless = pages.map(([path, content]) => [path, rendered(content)]);
  expect(harmless).toHaveLength(4);
  await fc.assert(
    fc.asyncProperty(hostile, async (said) => {
      const { files, message } = await branchWith(said);
      for (const [path, page] of harmless) expectInertInMarkdown(files.get(path), page);
      expectInertInLog(message);
      expect(message).not.toMatch(/(?<![a-z0-9])@\w|#\d/i);
    }),
    RUNS,
  );
});

test("inline text is inert at the start of a block and in a table cell", () => {
  const layout = (said) =>
    `${text(said)}\n\n- ${text(said)}\n\n| a | b |\n| --- | --- |\n| ${text(said)} | ${code(said)} |\n`;
  const harmless = rendered(layout("word"));
  fc.assert(
    fc.property(hostile, (said) => expectInertInMarkdown(layout(said), harmless)),
    { ...RUNS, numRuns: 800 },
  );
});

test("escaped text reads as it was written", () => {
  const said = "a|b \\| `c` *d* <e> &amp; [f](g) @h #1 $i$ https://j.test db@sha256:0a";
  for (const markdown of [text(said), code(said)]) expect(rendered(markdown).text.replaceAll("\u200b", "")).toBe(said);
});

test("nothing for a terminal or a log holds a control character or a workflow command", async () => {
  await fc.assert(
    fc.asyncProperty(hostile, fc.boolean(), async (said, color) => {
      const stands = standingWith(said);
      const { status } = await branchWith(said);
      const style = { color };
      const lines = [
        report.stepLine(stepsWith(said)[1], style),
        report.waitLine(stands.waits[0], undefined, style),
        report.driftLine(stands.drift[0], style),
        report.diagnosticLine(stands.diagnostics[0], style),
        report.statusVerdict(status),
        ...report.progressView(stands, { color, columns: 60, rows: 20 }),
      ];
      for (const line of lines) expect(line).not.toContain("\n");
      const pages = [report.planText(planWith(said), style), report.statusText(status, style), report.safeText(said)];
      const ours = new RegExp(`${"\u001b"}\\[\\d+m`, "g");
      for (const output of [...lines, ...pages]) expectInertInLog(color ? output.replace(ours, "") : output);
    }),
    { ...RUNS, numRuns: 200 },
  );
});
