/** A rule of a Role, as Kubernetes spells it. */
export interface PolicyRule {
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
  readonly verbs: readonly string[];
}

export interface Permission {
  /** Empty for the whole cluster. */
  readonly namespace: string;
  readonly rule: PolicyRule;
  /** What it is for, as a sentence. */
  readonly reason: string;
}
