// Written by `npm run generate` from schemas/source. Do not edit.

export type ResourceQuantity = string | number;

/**
 * A piece of day-two work on a Workload. It runs once.
 */
export interface Operation {
  /**
   * The version of this format.
   */
  apiVersion: "pawl.dev/v1";
  /**
   * The kind of manifest.
   */
  kind: "Operation";
  /**
   * Its name.
   */
  metadata: {
    /**
     * An Operation is known by its name, so each needs a new one.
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
  spec: OperationSpec;
}
/**
 * The `spec` of an Operation.
 */
export interface OperationSpec {
  /**
   * A Workload in the same namespace.
   */
  workload: string;
  /**
   * What to do.
   */
  type:
    | "Stop"
    | "Start"
    | "Restart"
    | "HorizontalScaling"
    | "VerticalScaling"
    | "VolumeExpansion"
    | "RebuildInstance"
    | "Switchover"
    | "Run";
  /**
   * Operations that must succeed first.
   */
  after?: string[];
  /**
   * It fails if it has not succeeded this long after it started.
   */
  timeoutSeconds?: number;
  /**
   * Withdraws its effect. This is the only field that may change once it has started.
   */
  cancel?: boolean;
  /**
   * Left out, HorizontalScaling means the unnamed pool, and the other types every pool.
   */
  pool?: string;
  /**
   * The instances concerned. A Restart that leaves it out takes all.
   *
   * @minItems 1
   */
  instances?: string[];
  /**
   * Skips the queue, the gate and the disruption budget.
   */
  force?: boolean;
  /**
   * The pool's new size. Left out, it follows from `offline` and `online`.
   */
  replicas?: number;
  /**
   * Instances to take offline.
   */
  offline?: string[];
  /**
   * Offline instances to bring back.
   */
  online?: string[];
  /**
   * VolumeSnapshots to fill the new volumes from.
   */
  fromBackup?: Backup[];
  /**
   * May be left out where the template has one container.
   */
  container?: string;
  resources?: Resources;
  /**
   * May be left out where the pool has one claim template.
   */
  volume?: string;
  size?: ResourceQuantity;
  /**
   * Keeps the name and **deletes the instance's volumes**. Otherwise a new instance replaces it.
   */
  inPlace?: boolean;
  /**
   * The member is dead: `forceRemove` runs in place of `decommission`.
   */
  lost?: boolean;
  /**
   * The node for the rebuilt instance.
   */
  targetNodeName?: string;
  /**
   * The instance to take over the last role. Left out, pawl picks one.
   */
  candidate?: string;
  /**
   * In place of `instances`: those that hold this role.
   */
  role?: string;
  /**
   * As in a hook.
   */
  runOn?: "Self" | "Peer";
  exec?: Exec;
  http?: Http;
  /**
   * As in a hook.
   */
  output?: string;
  until?: Probe;
}
/**
 * The source of one volume.
 */
export interface Backup {
  /**
   * The name of a claim template.
   */
  volume: string;
  /**
   * A VolumeSnapshot in the same namespace.
   */
  snapshot: string;
}
/**
 * Quantities by resource name.
 */
export interface Resources {
  /**
   * Such as `{cpu: 500m}`.
   */
  requests?: {
    [k: string]: ResourceQuantity;
  };
  /**
   * Such as `{memory: 2Gi}`.
   */
  limits?: {
    [k: string]: ResourceQuantity;
  };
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
