/** What a chart may ask about the cluster that it is rendered for. */
export interface Capabilities {
  /** As the server gives it: `v1.34.3-eks-1`. */
  readonly version: string;
  /** Each `group/version` and `group/version/Kind` that it serves, sorted. */
  readonly apis: readonly string[];
}
