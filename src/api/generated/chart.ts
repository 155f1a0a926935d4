// Written by `npm run generate` from schemas/source. Do not edit.

/**
 * A Helm chart, rendered and applied like any objects.
 */
export interface Chart {
  /**
   * The version of this format.
   */
  apiVersion: "pawl.dev/v1";
  /**
   * The kind of manifest.
   */
  kind: "Chart";
  /**
   * Its name.
   */
  metadata: {
    /**
     * The release's name.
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
  spec: ChartSpec;
}
/**
 * Give `path`, or else `repository`, `chart` and `version`. Paths start at this file's folder.
 */
export interface ChartSpec {
  /**
   * The chart's folder or archive in this repository.
   */
  path?: string;
  /**
   * An `https://` chart repository or an `oci://` registry, without the chart's name.
   */
  repository?: string;
  /**
   * The chart's name there.
   */
  chart?: string;
  /**
   * An exact version.
   */
  version?: string;
  /**
   * What the download must be: the archive's checksum, or the digest of its OCI manifest.
   */
  digest?: string;
  /**
   * Each is merged over those before it. They may be encrypted with SOPS.
   */
  valuesFiles?: string[];
  /**
   * Merged last.
   */
  values?: {
    [k: string]: unknown;
  };
  /**
   * Where the chart's `lookup` may read, besides its own namespace. `*` is all of them.
   */
  lookupNamespaces?: string[];
}
