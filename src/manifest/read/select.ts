import { posix } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { fileError, quote } from "../findings/report.ts";
import { closest } from "../findings/suggest.ts";
import type { Folders, Target } from "./folders.ts";
import { decodeText } from "./text.ts";
import {
  ancestors,
  atOnce,
  childPath,
  IGNORE_FILE,
  inTurn,
  KUSTOMIZATION_FILES,
  MANIFEST_NAME,
  type Pace,
  parentPath,
  SOPS_RULES,
  type TreeEntry,
  treePath,
} from "./tree.ts";

/** What there is to read under a path. */
export interface Selection {
  readonly files: TreeEntry[];
  /** Folders that have a kustomization. */
  readonly kustomizations: string[];
  /** The path's folder, if that is itself a Helm chart. */
  ownChart?: string;
  /** Folders below it that are. */
  readonly charts: string[];
  readonly diagnostics: Diagnostic[];
}

interface IgnoreFile {
  readonly folder: string;
  readonly rules: Ignore;
}

const LEFT_OUT = `or list it in ${IGNORE_FILE}`;
const REFUSALS = {
  submodule: [
    "Submodule",
    `This is or leads into a git submodule, which pawl does not read. Commit the files, ${LEFT_OUT}.`,
  ],
  outside: ["LinkOutside", `This link leads out of the repository. Commit the file itself, ${LEFT_OUT}.`],
  missing: ["BrokenLink", `This link leads nowhere. Mend it, ${LEFT_OUT}.`],
  circular: ["BrokenLink", `This link leads round in a circle. Mend it, ${LEFT_OUT}.`],
} as const;

export async function selectFiles(folders: Folders, path: string): Promise<Selection> {
  if (folders.tree.expect) await search(folders, path, atOnce);
  const selection = await search(folders, path, inTurn);
  await folders.tree.expect?.(selection.files.map((entry) => entry.path));
  return selection;
}

async function search(folders: Folders, path: string, pace: Pace): Promise<Selection> {
  const selection: Selection = { files: [], kustomizations: [], charts: [], diagnostics: [] };
  const start = treePath(path);
  const seen = new Set<string>();

  const withRulesOf = async (folder: string, as: string, outer: readonly IgnoreFile[]) => {
    const target = await folders.resolve(folder, IGNORE_FILE);
    if (target.type !== "file") return outer;
    const text = decodeText(target.path, await folders.tree.read(target.path));
    if (typeof text !== "string") selection.diagnostics.push(text);
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(typeof text === "string" ? text : "");
    return [...outer, { folder: as, rules }];
  };

  // `as` is the path by which the walk came, links included: that is what ignore rules and file endings go by.
  const visit = async (target: Target, as: string, outer: readonly IgnoreFile[]): Promise<void> => {
    if (target.type !== "file" && target.type !== "folder") {
      const [code, message] = REFUSALS[target.type];
      selection.diagnostics.push(fileError(as, code, message));
      return;
    }
    // What is reached both directly and by a link is read once.
    if (seen.has(target.path)) return;
    seen.add(target.path);
    if (target.type === "file") {
      selection.files.push(target.entry);
      return;
    }
    const rules = await withRulesOf(target.path, as, outer);
    const names = folders.list(target.path);
    const has = (name: string) => names.includes(name) && !isIgnored(childPath(as, name), rules);
    if (KUSTOMIZATION_FILES.some(has)) {
      selection.kustomizations.push(target.path);
    } else if (has("Chart.yaml")) {
      if (as === start) selection.ownChart = target.path;
      else selection.charts.push(target.path);
    } else {
      await pace(names, async (name) => {
        const child = await folders.resolve(target.path, name);
        const childAs = childPath(as, name);
        const wanted =
          child.type === "file"
            ? MANIFEST_NAME.test(name) && name !== SOPS_RULES
            : !name.startsWith(".") && name !== "node_modules";
        if (wanted && !isIgnored(child.type === "file" ? childAs : `${childAs}/`, rules))
          await visit(child, childAs, rules);
      });
    }
  };

  const target = start === undefined ? undefined : await folders.resolve("", start);
  if (start === undefined || !target || target.type === "missing") {
    selection.diagnostics.push({ severity: "error", code: "PathNotFound", message: notFound(folders, path, start) });
    return selection;
  }
  let rules: readonly IgnoreFile[] = [];
  for (const folder of ancestors(start)) rules = await withRulesOf(folder, folder, rules);
  const isKustomization = target.type === "file" && KUSTOMIZATION_FILES.includes(posix.basename(target.path));
  if (isKustomization) selection.kustomizations.push(parentPath(target.path));
  else await visit(target, start, rules);
  return selection;
}

/** As in git, the deepest file that has something to say decides. */
function isIgnored(path: string, files: readonly IgnoreFile[]): boolean {
  for (const { folder, rules } of files.toReversed()) {
    const { ignored, unignored } = rules.test(folder === "" ? path : path.slice(folder.length + 1));
    if (ignored || unignored) return ignored;
  }
  return false;
}

function notFound(folders: Folders, path: string, start: string | undefined): string {
  if (start === undefined)
    return `The path ${quote(path)} is outside the repository. Give it from the repository's root.`;
  const match = closest(posix.basename(start), folders.list(parentPath(start)));
  const hint = match === undefined ? "" : ` Did you mean ${quote(childPath(parentPath(start), match))}?`;
  return `The path ${quote(path)} does not exist or has no files.${hint}`;
}
