import { Failure, messageOf } from "../api/failure.ts";
import type { Environment } from "../git/index.ts";
import {
  DEFAULT_SETTINGS,
  parseDuration,
  parseLabel,
  type ReconcileOptions,
  type Settings,
} from "../reconcile/index.ts";
import type { Job } from "./job.ts";

export interface Inputs {
  readonly mode: "plan" | "reconcile" | "wait";
  /** The one to wait for. */
  readonly workload: string | undefined;
  readonly token: string | undefined;
  readonly settings: Settings;
  /** Given in place of `settings.kubeconfig`. */
  readonly kubeconfigText: string | undefined;
  readonly course: ReconcileOptions;
  readonly offline: boolean;
  readonly comment: boolean;
  readonly commentAuthor: string;
  readonly commitStatus: boolean;
}

const MODES = new Map<string, Inputs["mode"]>([
  ["pull_request", "plan"],
  ["pull_request_target", "plan"],
  ["merge_group", "plan"],
  ["push", "reconcile"],
  ["workflow_dispatch", "reconcile"],
  ["schedule", "reconcile"],
]);

export function inputVariable(name: string): string {
  return `PAWL_INPUT_${name.toUpperCase().replaceAll("-", "_")}`;
}

export function readInputs(env: Environment, job: Job): Inputs {
  const text = (name: string) => env[inputVariable(name)]?.trim() || undefined;
  const parsed = <T>(name: string, parse: (value: string) => T): T | undefined => {
    const value = text(name);
    try {
      return value === undefined ? undefined : parse(value);
    } catch (cause) {
      throw new Failure(`The input "${name}" is invalid. ${messageOf(cause)}`, { cause });
    }
  };
  const flag = (name: string, fallback = false) =>
    parsed(name, (value) => oneOf("true", "false")(value.toLowerCase()) === "true") ?? fallback;

  const token = text("token");
  const kubeconfig = text("kubeconfig");
  const inline = kubeconfig !== undefined && /\n|^\{/.test(kubeconfig);
  const course: ReconcileOptions = {
    ref: text("ref"),
    advance: !flag("no-advance"),
    allowRollback: flag("allow-rollback"),
    allowPrune: flag("allow-prune"),
    rebind: flag("rebind"),
    drift: parsed("drift", oneOf("correct", "report")),
    timeout: parsed("timeout", parseDuration),
    wait: !flag("no-wait"),
  };
  return {
    mode: modeOf(parsed("mode", oneOf("auto", "plan", "reconcile", "wait")) ?? "auto", job.event),
    workload: text("workload"),
    token,
    settings: {
      // Not the checkout: that is shallow, has no status branch, and stays behind when a job is late or run again.
      repo: text("repo") ?? job.repositoryUrl,
      branch: text("branch"),
      path: text("path") ?? DEFAULT_SETTINGS.path,
      statusBranch: text("status-branch"),
      name: parsed("name", parseLabel) ?? DEFAULT_SETTINGS.name,
      namespace: parsed("namespace", parseLabel) ?? DEFAULT_SETTINGS.namespace,
      stateNamespace: parsed("state-namespace", parseLabel) ?? DEFAULT_SETTINGS.stateNamespace,
      kubeconfig: inline ? undefined : kubeconfig,
      context: text("context"),
      cacheDir: text("cache-dir"),
      simulate: flag("simulate"),
      allowUnknownFields: flag("allow-unknown-fields"),
      notifyUrl: text("notify-url")?.split(/\s+/),
      env: { ...env, GITHUB_TOKEN: token },
    },
    kubeconfigText: inline ? kubeconfig : undefined,
    course,
    offline: flag("offline", true),
    comment: flag("comment", true),
    commentAuthor: text("comment-author") ?? "github-actions[bot]",
    commitStatus: flag("commit-status", true),
  };
}

function oneOf<const T extends string>(...choices: readonly T[]): (value: string) => T {
  return (value) => {
    const choice = choices.find((each) => each === value);
    if (choice === undefined) throw new Failure(`Write ${choices.join(" or ")}.`);
    return choice;
  };
}

function modeOf(asked: Inputs["mode"] | "auto", event: string): Inputs["mode"] {
  const mode = asked === "auto" ? MODES.get(event) : asked;
  if (mode !== undefined) return mode;
  throw new Failure(
    `The event "${event}" does not say what pawl should do. Set the input "mode" to plan or reconcile.`,
  );
}
