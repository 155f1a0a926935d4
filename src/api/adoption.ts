import type { Step } from "./action.ts";
import type { JsonObject } from "./json.ts";
import type { Named } from "./names.ts";

/** What `pawl adopt` wrote and found. schemas/adopt.schema.json describes each field. */
export interface Adoption {
  readonly files: readonly string[];
  readonly release?: AdoptedRelease;
  readonly workloads: readonly AdoptedSet[];
  /** What the first run would do to the release, beyond taking its objects as they are. */
  readonly changes: readonly Step[];
}

export interface AdoptedRelease extends Named {
  readonly chart: string;
  readonly version: string;
  readonly owner: "pawl" | "helm";
  /** Values by their paths, as `--set` spells them. */
  readonly encrypted: readonly string[];
  readonly leftToSecret: readonly string[];
  /** The command that makes Helm forget it, and deletes nothing else. */
  readonly forget?: string;
}

export interface AdoptedSet extends Named {
  readonly profile?: ProfileChoice;
  readonly tried: readonly (ProfileChoice & { readonly reason: string })[];
  /** Its Pods that are not on its present template. */
  readonly outdated: readonly string[];
  readonly gated: readonly string[];
  readonly ungated: readonly string[];
}

/** A Workload's `profile`. */
export interface ProfileChoice {
  readonly name: string;
  readonly container?: string;
  readonly with?: JsonObject;
}
