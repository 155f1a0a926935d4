import type { Diagnostic, Origin, Place } from "../../../api/diagnostic.ts";
import type { JsonObject } from "../../../api/json.ts";

/** What a Chart, an entry of `helmCharts` or a `--path` asks Helm for. */
export interface Release {
  readonly name: string;
  readonly namespace: string;
  readonly place: Place;
  readonly chart: LocalChart | RemoteChart;
  /** Each is merged over those before it. */
  readonly values: readonly (Reference | InlineValues)[];
  /** Where it may look things up, besides its own namespace. `*` is all of them. */
  readonly lookupNamespaces?: readonly string[];
  /** As kustomize renders it: always an installation, in which `lookup` finds nothing. */
  readonly templateOnly?: true;
  readonly withoutCrds?: boolean;
  readonly withoutHooks?: boolean;
  readonly withoutTests?: boolean;
  /** These two take the place of the cluster's version, and add to its APIs. */
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
}

/** A path as it was written, the folder that it starts from, and where it was written. */
export interface Reference {
  readonly path: string;
  readonly from: string;
  readonly place: Place;
}

export type LocalChart = Reference;

export interface RemoteChart {
  readonly repository: string;
  readonly name: string;
  readonly version: string;
  readonly digest?: string;
  readonly place: Place;
}

export interface InlineValues {
  readonly values: JsonObject;
  /** Its `fields` start at the values. */
  readonly origin: Origin;
}

/** Tells it from the other releases of one kustomization. */
export function idOfRelease({ place }: Release): string {
  return `${place.file}:${place.line}:${place.column}`;
}

export function isExactVersion(version: string): boolean {
  return /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/.test(version);
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** What is wrong with a chart's address, if anything. The repository is not quoted, since it may hold a password. */
export function faultOfRemote({ repository, name, version }: RemoteChart): string | undefined {
  const url = URL.canParse(repository) ? new URL(repository) : undefined;
  if (!url || !(["https:", "oci:"].includes(url.protocol) || (url.protocol === "http:" && isLoopback(url)))) {
    return "A chart's repository must start with https:// or oci://.";
  }
  if (url.username || url.password) {
    return "A chart's repository must hold no credentials. Use helm repo add or helm registry login where pawl runs.";
  }
  if (!/^\w[\w.-]*(\/\w[\w.-]*)*$/.test(name)) return "A chart's name must be letters, digits, dots and hyphens.";
  if (!isExactVersion(version)) {
    return "A remote chart needs an exact version, such as 1.2.3: a commit must say all that it applies.";
  }
  return undefined;
}

export function helmMissing(place: Place): Diagnostic {
  return {
    severity: "error",
    code: "HelmMissing",
    message:
      "Rendering this needs helm, which is not on PATH. Install it from helm.sh, or add the step azure/setup-helm to the workflow.",
    ...place,
  };
}
