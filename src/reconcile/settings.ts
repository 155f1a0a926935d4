import { homedir } from "node:os";
import { join } from "node:path";
import { Failure } from "../api/failure.ts";
import type { Named } from "../api/names.ts";
import type { Flags } from "../status/commands.ts";

/** Which repository and which cluster: what every command that touches either is told. */
export interface Settings {
  readonly repo: string;
  /** The repository's default branch if absent. */
  readonly branch?: string;
  readonly path: string;
  readonly statusBranch?: string;
  readonly name: string;
  readonly namespace: string;
  readonly stateNamespace: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cacheDir?: string;
  readonly simulate: boolean;
  readonly allowUnknownFields: boolean;
  /** Each is a secret. */
  readonly notifyUrl?: readonly string[];
  /** Where git finds tokens, proxies and CA files; the process's environment if absent. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

export const DEFAULT_SETTINGS: Settings = {
  repo: ".",
  path: ".",
  name: "default",
  namespace: "default",
  stateNamespace: "pawl-system",
  simulate: false,
  allowUnknownFields: false,
};

export function flagsOf(settings: Settings): Flags {
  const given = (flag: "path" | "namespace" | "stateNamespace") =>
    settings[flag] === DEFAULT_SETTINGS[flag] ? undefined : settings[flag];
  const { branch, statusBranch } = settings;
  return {
    branch,
    path: given("path"),
    namespace: given("namespace"),
    stateNamespace: given("stateNamespace"),
    statusBranch,
  };
}

export function chartsDirOf(settings: Settings): string {
  return join(cacheDirOf(settings), "charts");
}

export function cacheDirOf({ cacheDir, env = process.env }: Settings): string {
  return cacheDir ?? join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache"), "pawl");
}

const UNITS = new Map([
  ["ms", 1],
  ["s", 1000],
  ["m", 60_000],
  ["h", 3_600_000],
]);

/** Reads `90s`, `10m` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number {
  let total = 0;
  const rest = text.replace(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy, (_, amount: string, unit: string) => {
    total += Number(amount) * (UNITS.get(unit) ?? 0);
    return "";
  });
  if (rest !== "" || total < 1) {
    throw new Failure(`"${text}" is not a duration above zero. Write a number and its unit, as in 90s, 10m or 1h30m.`);
  }
  return Math.round(total);
}

/** Names become label values, and parts of object and branch names. */
export function parseLabel(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new Failure(
    `"${text}" is not a valid name. Use at most 63 lower-case letters, digits and "-", with no "-" at either end.`,
  );
}

/** `name` or `namespace/name`. */
export function parseName(text: string, namespace: string): Named {
  const slash = text.indexOf("/");
  return {
    namespace: slash < 0 ? namespace : parseLabel(text.slice(0, slash)),
    name: parseLabel(text.slice(slash + 1)),
  };
}
