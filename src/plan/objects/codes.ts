/** What a plain object, or pruning, can wait for. `docs/stalls.md` explains each. */
export type ObjectWaitCode =
  | "AppliedLater"
  | "ApplyFailed"
  | "Applying"
  | "DeleteFailed"
  | "DriftReported"
  | "EarlierWave"
  | "ImmutableField"
  | "InUse"
  | "NeedsObject"
  | "NotDecrypted"
  | "NotEmpty"
  | "NotEstablished"
  | "NotReady"
  | "OwnedByOther"
  | "PodsOutdated"
  | "PruneHeld"
  | "PruneWaits"
  | "Refused"
  | "Suspended"
  | "Terminating"
  | "Unhealthy"
  | "UnknownKind"
  | "Unreadable"
  | "ValueLost"
  | "ValuesRefused";

export type ObjectDiagnosticCode =
  | ObjectWaitCode
  | "HookBeforeScaleIn"
  | "NotPruned"
  | "NotRemoved"
  | "OutcomeUnknown"
  | "Overruled"
  | "ReplicasAutoscaled"
  | "UngatedRestart";
