import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { createProgram } from "../../../src/cli/program.ts";
import { blocksOf, PAGES, proseOf, read, wordsOf } from "../../support/guides/pages.ts";
import { ROOT } from "../../support/pawl.ts";
import { claim, object, pod, said, workload, yaml } from "../manifest/load.ts";

function sourceOf(folder) {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".ts")).map((name) => join(folder, name));
}

describe("manifests", () => {
  const db = {
    template: pod({ volumeMounts: [{ name: "data", mountPath: "/d" }] }),
    volumeClaimTemplates: [claim("data")],
  };

  /** A block that is only part of a manifest is put into the whole that it belongs to. */
  function completed(text) {
    const { kind, metadata, spec, selector } = parse(text);
    if (!kind && spec?.workload) return completed(yaml(object("pawl.dev/v1", "Operation", "once", { spec })));
    if (kind === "Operation") return `${text}---\n${yaml(workload(db))}`;
    if (kind === "Profile") return `${text}---\n${yaml(workload({ ...db, profile: metadata.name }))}`;
    if (kind) return text;
    if (spec) return yaml(workload({ ...db, ...spec }));
    if (selector) return yaml(object("v1", "Service", "db", { spec: { selector } }));
    throw new Error(`This test does not know what the block is part of:\n${text}`);
  }

  const manifests = PAGES.flatMap((page) =>
    blocksOf(read(page))
      // A list is a workflow's steps, which the Action's tests give to actionlint.
      .filter(({ language, text }) => language === "yaml" && !Array.isArray(parse(text)))
      .map(({ text }, index) => [page, index + 1, text]),
  );

  const isChart = ([, , text]) => parse(text).kind === "Chart";

  it.each(manifests.filter((block) => !isChart(block)))("%s: block %i is valid", async (_page, _number, text) => {
    expect(await said(completed(text))).toEqual([]);
  });

  // Loading a Chart would download it.
  it.each(manifests.filter(isChart))("%s: block %i fits the schema of a Chart", (_page, _number, text) => {
    const validate = new Ajv({ strict: false }).compile(JSON.parse(read("schemas/chart.schema.json")));
    validate(parse(text));
    expect(validate.errors).toBeNull();
  });
});

describe("command lines", () => {
  class Parsed extends Error {}

  /** Parses with the real commands, and stops before any acts. Prose may name a command or one flag, with no value. */
  async function complaintAbout(line) {
    const program = createProgram().hook("preAction", () => {
      throw new Parsed();
    });
    for (const command of [program, ...program.commands]) command.configureOutput({ writeOut() {}, writeErr() {} });
    const args = wordsOf(line).slice(1);
    const error = await program.parseAsync(args, { from: "user" }).catch((thrown) => thrown);
    const onlyNamed =
      (args.length === 1 && error.code === "commander.missingArgument") ||
      (args.length === 2 && error.code === "commander.optionMissingArgument");
    return error instanceof Parsed || error.code === "commander.helpDisplayed" || onlyNamed ? undefined : error.message;
  }

  function linesOf(markdown) {
    const inBlocks = blocksOf(markdown).flatMap(({ language, text }) => (language === "sh" ? text.split(/\n|&&/) : []));
    const inProse = [...proseOf(markdown).matchAll(/`([^`]+)`/g)].map(([, code]) => code);
    return [...inBlocks, ...inProse]
      .map((line) => line.trim().replace(/^npx /, ""))
      .filter((line) => /^pawl\s+[a-z-]/.test(line));
  }

  it.each([...new Set(PAGES.flatMap((page) => linesOf(read(page))))])("%s", async (line) => {
    expect(await complaintAbout(line)).toBeUndefined();
  });

  it.each([
    ["pawl apply", "unknown command"],
    ["pawl plan --dry-run", "unknown option"],
    ["pawl reconcile --timeout soon", "is invalid"],
  ])("would refuse %s", async (line, complaint) => {
    expect(await complaintAbout(line)).toContain(complaint);
  });

  it("name only npm scripts that exist", () => {
    const { scripts } = JSON.parse(read("package.json"));
    const named = PAGES.flatMap((page) =>
      [...read(page).matchAll(/npm run (?:-s )?([\w:]+)/g)].map(([, name]) => name),
    );
    expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named));
  });
});

describe("links", () => {
  function anchorsOf(page) {
    const headings = [...proseOf(read(page)).matchAll(/^#+ (.+)$/gm)].map(([, text]) => text.toLowerCase());
    return headings.map((text) => text.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
  }

  it.each(PAGES)("of %s resolve", (page) => {
    const links = [...proseOf(read(page)).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  it("lead from the README to every page", () => {
    const readme = read("README.md");
    expect(PAGES.filter((page) => page.startsWith("docs") && !readme.includes(`](${page})`))).toEqual([]);
  });
});

it("the page on stalls has every code of the engine, and no other", () => {
  const namesIn = (paths) => paths.flatMap((path) => read(path).match(/(?<=")(?:[A-Z][a-z]+)+(?=")/g) ?? []);
  // Codes reach a wait in many ways, so every capitalised name counts that neither the domain nor Kubernetes defines.
  const vocabulary = [...sourceOf("src/api"), "src/api/generated/kubernetes.json"];
  const customKinds = ["Certificate", "ClusterIssuer", "GatewayClass", "Issuer", "ScaledObject"];
  const others = new Set([
    ...namesIn(vocabulary),
    ...customKinds,
    "RestartContainer",
    "Hook",
    "ToBeDeletedByClusterAutoscaler",
  ]);
  const used = new Set(namesIn(sourceOf("src/plan")));
  const firstCells = read("docs/stalls.md").match(/^\| `[^|]+/gm);
  const listed = firstCells.flatMap((cell) => cell.match(/\w+/g));
  expect([...used].filter((name) => !others.has(name) && !listed.includes(name))).toEqual([]);
  expect(listed.filter((code) => !used.has(code))).toEqual([]);
});
