import { readFile } from "node:fs/promises";
import { join, posix, resolve } from "node:path";
import schema from "../../schemas/workload.schema.json" with { type: "json" };
import { Failure } from "../api/failure.ts";
import { GitFailure, openRepository } from "../git/index.ts";
import { commandLine } from "../status/commands.ts";
import { create, type Scaffolded } from "./files.ts";
import { kubeconfigSecret, sampleWorkload, workflows } from "./workflows.ts";

export interface Scaffold {
  readonly directory: string;
  readonly path: string;
  readonly name: string;
  readonly branch?: string;
  readonly action?: string;
}

/** No GitHub account that can publish has such a name, so a workflow left like this runs no stranger's code. */
const ACTION_PLACEHOLDER = "YOUR_ORG/pawl@v1";
/** In a dot-folder, which is never read as manifests. */
const SCHEMA_FILE = ".pawl/workload.schema.json";

/** `pawl init`. */
export async function scaffold(options: Scaffold): Promise<Scaffolded> {
  const { directory, name, action = ACTION_PLACEHOLDER } = options;
  const path = posix.normalize(options.path).replace(/(.)\/$/, "$1");
  if (!/^[\p{L}\p{N}_ ./-]+$/u.test(path) || /^\/|^\.\.(\/|$)/.test(path)) {
    throw new Failure(`--path must be a plainly named folder inside the repository, as in clusters/prod.`);
  }
  if (!/^[\w.-]+\/[\w./-]+@[\w./-]+$/.test(action)) {
    throw new Failure(`--action must read owner/repo@ref, as in acme/pawl@v1.`);
  }
  const found = await inspect(directory);
  const branch = options.branch ?? found.branch ?? "main";
  if (!/^[\p{L}\p{N}_./-]+$/u.test(branch)) {
    throw new Failure(
      `The branch "${branch}" has a character that is special in a workflow. Name another with --branch.`,
    );
  }

  const contents = new Map([
    [posix.join(path, "workload.yaml"), sampleWorkload(posix.relative(`/${path}`, `/${SCHEMA_FILE}`))],
    [SCHEMA_FILE, `${JSON.stringify(schema)}\n`],
    ...workflows({ action, branch, name, path }),
  ]);
  const files = [];
  for (const [file, text] of contents) files.push({ path: file, written: await create(join(directory, file), text) });

  const todo = [
    found.root && `GitHub reads workflows only at the repository's root: run pawl init in ${found.root} instead.`,
    options.action === undefined &&
      `In the workflows, replace ${ACTION_PLACEHOLDER}: YOUR_ORG must become the GitHub user or organisation that has your fork of pawl, and v1 a tag there. In a clone of that fork, this makes the tag: npm ci && npm run release -- v1 && git push origin v1`,
    found.branch !== undefined &&
      found.branch !== branch &&
      `Put the drift workflow on ${found.branch} too: GitHub runs a schedule only from the default branch.`,
    `Store the cluster's kubeconfig as the repository secret ${kubeconfigSecret(name)}. For EKS, GKE or AKS, put the cloud's login step into the apply and drift workflows instead, where a comment marks its place.`,
    `Edit ${posix.join(path, "workload.yaml")}, and check it with: ${commandLine(["pawl", "validate", posix.join(directory, path)])}`,
    `Open a pull request to see its plan. What is merged into ${branch} is rolled out.`,
  ];
  return { files, todo: todo.filter((item) => typeof item === "string") };
}

/** `root` is given only when the folder lies below it. */
async function inspect(directory: string): Promise<{ branch?: string; root?: string }> {
  let root: string | undefined;
  try {
    const repository = await openRepository({ location: resolve(directory) });
    root = repository.checkout?.folder ? repository.checkout.root : undefined;
    return { root, branch: await repository.defaultBranch() };
  } catch (error) {
    if (!(error instanceof GitFailure)) throw error;
    // A new repository has a branch's name before it has the branch.
    const head = await readFile(join(directory, ".git/HEAD"), "utf8").catch(() => "");
    return { root, branch: /^ref: refs\/heads\/([^.].*)/.exec(head)?.[1] };
  }
}
