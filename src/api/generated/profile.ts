// Written by `npm run generate` from schemas/source. Do not edit.

/**
 * Roles, hooks and rules that Workloads share. With no namespace, it serves them all.
 */
export interface Profile {
  /**
   * The version of this format.
   */
  apiVersion: "pawl.dev/v1";
  /**
   * The kind of manifest.
   */
  kind: "Profile";
  /**
   * Its name.
   */
  metadata: {
    /**
     * What a Workload's `profile` names. It cannot be that of a shipped profile.
     */
    name: string;
    /**
     * Left out, it is the value of `--namespace`.
     */
    namespace?: string;
    /**
     * For your own tools. Pods get the labels of their template.
     */
    labels?: {
      [k: string]: string;
    };
    /**
     * Such as `pawl.dev/prune`.
     */
    annotations?: {
      [k: string]: string;
    };
  };
  spec: ProfileSpec;
}
/**
 * `$(with.NAME)` in a hook, a command or a rule's path stands for a parameter.
 */
export interface ProfileSpec {
  /**
   * One line for `pawl profile`.
   */
  description?: string;
  /**
   * What a Workload may set, by name.
   */
  parameters?: {
    [k: string]: Parameter;
  };
  /**
   * What several hooks begin with, by name. A hook's first word `$(run.NAME)` stands for one, and its second word for any `$(script)` in that.
   */
  commands?: {
    /**
     * @minItems 1
     */
    [k: string]: string[];
  };
  /**
   * Hooks and `commands` that are left out unless one of these parameters is more than `""`, `0` or `[]`.
   */
  onlyWith?: {
    /**
     * @minItems 1
     */
    [k: string]: string[];
  };
  /**
   * As in a Workload.
   */
  roles?: string[];
  /**
   * As in a Workload. A gated StatefulSet is one pool.
   */
  roleScope?: "Workload" | "Pool";
  hooks?: Hooks;
  rollout?: ProfileRollout;
}
/**
 * A setting of a Profile.
 */
export interface Parameter {
  /**
   * A `list` is of strings, and stands for whole arguments of a command.
   */
  type: "string" | "integer" | "list";
  /**
   * Left out, each Workload has to give a value.
   */
  default?: string | number | string[];
  /**
   * A command that `pawl adopt` runs in the container. It prints the value, or a list's items in lines.
   */
  find?: string[];
  /**
   * What it is for.
   */
  description?: string;
}
/**
 * A hook succeeds with exit code 0 or a 2xx status, and is otherwise retried.
 */
export interface Hooks {
  role?: Probe;
  memberId?: Probe;
  healthy?: Probe;
  clusterHealthy?: Probe;
  join?: Hook;
  afterJoin?: Hook;
  decommission?: Hook;
  recommission?: Hook;
  forceRemove?: Hook;
  switchover?: Hook;
  beforeRollout?: Hook;
  beforeRestart?: Hook;
  afterRestart?: Hook;
  reload?: Hook;
  pause?: Hook;
  resume?: Hook;
}
/**
 * A question to an instance. It should change nothing.
 */
export interface Probe {
  /**
   * `Self` is the instance concerned, `Peer` another Ready member. The default is `Self`; `join` and `forceRemove` always run on a peer, and an `until` runs where its hook does.
   */
  runOn?: "Self" | "Peer";
  exec?: Exec;
  http?: Http;
  /**
   * For `role` only, in place of those: reads this label of the Pod.
   */
  label?: string;
  /**
   * How long one attempt may take. A hook that changes something is then overdue, and is still awaited.
   */
  timeoutSeconds?: number;
  /**
   * A JavaScript regular expression that the output must match. `^` and `$` match at each line, and a `$(PAWL_…)` variable matches its value.
   */
  output?: string;
  /**
   * Maps the first group of `output`, or else the whole output, to the hook's value.
   */
  values?: {
    [k: string]: string;
  };
  /**
   * For `healthy` only: also asks a Pod that runs but is not Ready, so that the status can say why.
   */
  whileUnready?: boolean;
}
/**
 * A command in a container, with no shell.
 */
export interface Exec {
  /**
   * Left out, the first container.
   */
  container?: string;
  /**
   * The program and its arguments. `$(PAWL_…)` variables are expanded.
   *
   * @minItems 1
   */
  command: string[];
}
/**
 * A request through the API server's Pod proxy.
 */
export interface Http {
  /**
   * A number, or the name of a container's port.
   */
  port: number | string;
  /**
   * With the query, if any. `$(PAWL_…)` variables are expanded.
   */
  path?: string;
  /**
   * The HTTP method.
   */
  method?: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";
  /**
   * What the port speaks.
   */
  scheme?: "HTTP" | "HTTPS";
  /**
   * Request headers. The proxy passes on no `Authorization`.
   */
  headers?: {
    [k: string]: string;
  };
  /**
   * The request's body. `$(PAWL_…)` variables are expanded.
   */
  body?: string;
}
/**
 * A request to an instance. After a crash it may run again.
 */
export interface Hook {
  /**
   * `Self` is the instance concerned, `Peer` another Ready member. The default is `Self`; `join` and `forceRemove` always run on a peer, and an `until` runs where its hook does.
   */
  runOn?: "Self" | "Peer";
  exec?: Exec;
  http?: Http;
  /**
   * For `role` only, in place of those: reads this label of the Pod.
   */
  label?: string;
  /**
   * How long one attempt may take. A hook that changes something is then overdue, and is still awaited.
   */
  timeoutSeconds?: number;
  /**
   * A JavaScript regular expression that the output must match. `^` and `$` match at each line, and a `$(PAWL_…)` variable matches its value.
   */
  output?: string;
  /**
   * Maps the first group of `output`, or else the whole output, to the hook's value.
   */
  values?: {
    [k: string]: string;
  };
  until?: Probe;
  /**
   * For `switchover` only: the system decides who takes over, so any new holder is a success.
   */
  choosesSuccessor?: boolean;
}
/**
 * The part of `rollout` that a Profile may have.
 */
export interface ProfileRollout {
  /**
   * As in a Workload. One whose path has an empty parameter is left out.
   */
  rules?: Rule[];
}
/**
 * Picks a strategy for a field.
 */
export interface Rule {
  /**
   * Starts at `template`, `volumeClaimTemplates` or `config`. `[]` is every item and `[name]` one, as in `template.spec.containers[db].image` or `config[settings]`.
   */
  path: string;
  /**
   * How a change of it is made.
   */
  strategy: "Direct" | "Reload" | "Rolling" | "Progressive" | "PauseAndDrain";
  /**
   * If false, a map counts only when it appears or disappears.
   */
  includeSubfields?: boolean;
}
