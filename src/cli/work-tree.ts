import { statSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { Failure } from "../api/failure.ts";
import { GitFailure, ignoredPaths } from "../git/index.ts";
import { Draft } from "../manifest/edit/index.ts";
import { directoryTree } from "../manifest/index.ts";
import { repositoryOf } from "../reconcile/commits/source.ts";
import type { Settings } from "../reconcile/settings.ts";
import { chartsDirOf } from "../reconcile/settings.ts";

/** The files that `pawl op`, `fold` and `adopt` edit. */
export interface WorkTree {
  readonly root: string;
  readonly draft: Draft;
  /** A path of the repository as one that can be opened from here. */
  shown(path: string): string;
}

export async function openWorkTree(settings: Settings): Promise<WorkTree> {
  const { root, folder } = await checkoutOf(settings);
  const path = posix.join(folder || ".", settings.path);
  const tree = await directoryTree(root, path, await ignoredPaths(root, settings.env));
  const draft = new Draft(tree, {
    path,
    namespace: settings.namespace,
    downloads: chartsDirOf(settings),
    env: settings.env,
  });
  return { root, draft, shown: (file) => relative(".", join(root, file)) };
}

async function checkoutOf(settings: Settings): Promise<{ root: string; folder: string }> {
  const refusal = new Failure("This command edits files, so --repo must be a folder with a work tree.");
  if (!statSync(settings.repo, { throwIfNoEntry: false })?.isDirectory()) throw refusal;
  try {
    const { checkout } = await repositoryOf(settings);
    if (!checkout) throw refusal;
    return checkout;
  } catch (error) {
    if (error instanceof GitFailure && error.problem === "no-repository") return { root: settings.repo, folder: "" };
    throw error;
  }
}
