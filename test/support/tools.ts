import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { withLock } from "./lock.ts";

/** Programs that are used together, and the conda-forge packages that hold them. */
export interface Toolset {
  programs: string[];
  packages: string[];
}

export type Tools = Record<string, string>;

const VERSION = process.env.TEST_KUBERNETES ?? "1.34";

/** For the tests of what only newer versions of Kubernetes have. */
export const isBefore = (version: string) => VERSION.localeCompare(version, "en", { numeric: true }) < 0;

export const KUBERNETES: Toolset = {
  programs: ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"],
  packages: [...["server", "node", "client"].map((part) => `kubernetes-${part}=${VERSION}`), "etcd"],
};

export const RENDERERS: Toolset = {
  programs: ["helm", "sops", "age-keygen"],
  packages: ["kubernetes-helm=4", "go-sops", "age"],
};

export class MissingTools extends Error {}

export function onPath(program: string): string | undefined {
  return [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? "").split(delimiter)]
    .filter(Boolean)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

/** Each program's path: from KUBEBUILDER_ASSETS or PATH if all are there, else from an installation of our own. */
export async function findTools({ programs, packages }: Toolset = KUBERNETES): Promise<Tools> {
  const missing = programs.filter((program) => !onPath(program));
  if (missing.length === 0) return Object.fromEntries(programs.map((program) => [program, onPath(program)]));
  try {
    const bin = join(await install(packages), "bin");
    return Object.fromEntries(programs.map((program) => [program, join(bin, program)]));
  } catch (cause) {
    throw new MissingTools(
      `${missing.join(", ")}: in neither KUBEBUILDER_ASSETS nor PATH, and could not be installed (${cause.message})`,
      { cause },
    );
  }
}

export function toolsFolder(): string {
  return process.env.TEST_TOOLS_DIR || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pawl-tests");
}

/** A folder that outlasts the run, and that `fill` makes once for each list of names. */
export async function cached(names: string[], fill: (folder: string) => Promise<unknown>): Promise<string> {
  const folder = join(toolsFolder(), createHash("sha256").update(names.join()).digest("hex").slice(0, 12));
  const complete = join(folder, "complete");
  mkdirSync(toolsFolder(), { recursive: true });
  await withLock(`${folder}.lock`, async () => {
    if (existsSync(complete)) return;
    rmSync(folder, { recursive: true, force: true });
    await fill(folder);
    writeFileSync(complete, "");
  });
  return folder;
}

/** The prefix that holds these packages of conda-forge. */
export function install(packages: string[]): Promise<string> {
  return cached(packages, async (prefix) => {
    const micromamba = onPath("micromamba");
    if (!micromamba) throw new Error("micromamba is not on PATH");
    console.error(`Installing ${packages.join(", ")} into ${prefix}`);
    const options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
    await promisify(execFile)(micromamba, ["create", ...options, ...packages]);
  });
}

/** Says that tests are skipped in a way nobody overlooks. Under CI=true a skip is a failure. */
export function announceSkip(what: string, why: string): void {
  if (process.env.CI === "true") throw new Error(`${what} cannot run, and CI=true forbids skipping them. ${why}`);
  const rule = "!".repeat(100);
  process.stderr.write(`\n${rule}\nSKIPPED: ${what}.\n${why}\nSee docs/testing.md.\n${rule}\n\n`);
}
