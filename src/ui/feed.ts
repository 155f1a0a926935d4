import type { OperationEntry, Status } from "../status/index.ts";

/** Where the page's data comes from. */
export interface Feed {
  /** What is known now. It never waits for git once there is something to show. */
  sight(): Promise<Sight>;
  /** The latest commits of a status branch, newest first. */
  log(branch: string): Promise<readonly LogEntry[]>;
}

export interface Sight {
  readonly repository: string;
  readonly forge?: string;
  readonly readAt?: number;
  readonly problem?: string;
  readonly overdue: boolean;
  /** It stays the same list for as long as nothing in it changes. */
  readonly branches: readonly BranchSight[];
}

export interface BranchSight {
  readonly branch: string;
  readonly status?: Status;
  /** Why there is no status. */
  readonly problem?: string;
  /** The status comes from a reconciler in this process. */
  readonly live?: boolean;
  /** Never shown. It makes a push count as a change, so that the timeline is read again. */
  readonly pushedAt?: string;
  /** The tip of the branch that it follows. */
  readonly tip?: string;
  readonly history: readonly OperationEntry[];
  /** The `objectKey` of each plain object that it owns. */
  readonly objects: readonly string[];
}

export interface LogEntry {
  readonly message: string;
  readonly time: number;
}
