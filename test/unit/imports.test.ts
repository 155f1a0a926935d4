import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../support/pawl.ts";

const FILES = readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" })
  .filter((file) => /\.[jt]sx?$/.test(file))
  .map((file) => file.replaceAll("\\", "/"));

/** What the entry points bundle from outside `src`. */
const ASSETS = {
  cli: ["../package.json", "../examples/"],
  install: ["../package.json", "../schemas/"],
  manifest: ["../profiles/"],
  reconcile: ["../docs/stalls.md"],
};

const ARCHITECTURE = readFileSync(join(ROOT, "docs/architecture.md"), "utf8");
const ROWS = [...ARCHITECTURE.matchAll(/^\| `(\w+)` \|.+\| (.+) \|$/gm)];

/** By module: its folders, in the order in which they may import each other. */
const ORDERS = new Map(
  [...ARCHITECTURE.matchAll(/^- `(\w+)`: ([^.]+)\./gm)].map(([, module, list]) => [module, list.match(/\w+/g)]),
);

const ALLOWED = new Map(
  ROWS.map(([, name, cell], index) => {
    const above = ROWS.slice(0, index).map(([, earlier]) => earlier);
    return [name, [name, ...(cell === "all above" ? above : (cell.match(/(?<=`)\w+(?=`)/g) ?? []))]];
  }),
);

function importsOf(file, source = readFileSync(join(ROOT, "src", file), "utf8")) {
  const specifiers = [...source.matchAll(/\b(?:from|import|require)\s*\(?\s*["'`](\.[^"'`]*)["'`]/g)];
  return specifiers.map(([, specifier]) => posix.join(posix.dirname(file), specifier));
}

function isLater(file, target) {
  const [[module, from], [other, to]] = [file.split("/"), target.split("/")];
  const order = module === other ? ORDERS.get(module) : undefined;
  return order?.includes(from) && order.indexOf(to) > order.indexOf(from);
}

function violations(file, source) {
  const [module] = file.split("/");
  const prefixes = [...ALLOWED.get(module).map((name) => `${name}/`), ...(ASSETS[module] ?? [])];
  return importsOf(file, source)
    .filter((target) => !prefixes.some((prefix) => target.startsWith(prefix)) || isLater(file, target))
    .map((target) => `${file} imports ${target}`);
}

/** The first circle in a graph of imports, types included. */
function circleIn(graph) {
  const cleared = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    if (cleared.has(file)) return undefined;
    cleared.add(file);
    return (graph[file] ?? []).map((next) => visit(next, [...path, file])).find(Boolean);
  };
  return Object.keys(graph)
    .map((file) => visit(file, []))
    .find(Boolean);
}

it("has a row in the architecture's table for each module", () => {
  expect([...ALLOWED.keys()].sort()).toEqual(readdirSync(join(ROOT, "src")).sort());
});

it("imports only what that table allows", () => {
  expect(FILES.flatMap((file) => violations(file))).toEqual([]);
});

it.each(["manifest", "reconcile", "plan"])("orders every folder of %s", (module) => {
  const folders = readdirSync(join(ROOT, "src", module)).filter((name) => !name.includes("."));
  expect(ORDERS.get(module).toSorted()).toEqual(folders.sort());
});

it("has no import circle", () => {
  expect(circleIn(Object.fromEntries(FILES.map((file) => [file, importsOf(file)])))).toBeUndefined();
});

it("would notice a circle, and a folder that imports a later one", () => {
  expect(circleIn({ a: ["b"], b: ["c", "d"], d: ["b"] })).toEqual(["b", "d", "b"]);
  expect(violations("plan/gate/a.ts", 'import "../steps/b.ts";')).toEqual(["plan/gate/a.ts imports plan/steps/b.ts"]);
});

it.each([
  'import { a } from "../model/a.ts";',
  'import type {\n  A,\n} from "../model/a.ts";',
  'export * from "../model/a.ts";',
  'import "../model/a.ts";',
  'const a = await import(\n  "../model/a.ts"\n);',
  'type A = import("../model/a.ts").A;',
])("would notice %j in the engine", (source) => {
  expect(violations("plan/gate.ts", source)).toEqual(["plan/gate.ts imports model/a.ts"]);
});
