import type { Image } from "../support/node/images.ts";
import type { Site } from "./site.ts";

/** The two forms of Workload. Their examples are `examples/<profile>` and `examples/gated-<profile>`. */
export const FORMS = ["template", "gated"] as const;
export type Form = (typeof FORMS)[number];

/** What the story and the benchmark need to know of a system. All its answers come from the system, none from pawl. */
export interface System {
  profile: string;
  /** The name of the examples' Workload, and of the gated one's StatefulSet. */
  workload: string;
  /** Stands in for the official image. Its first name is the one in the examples, and its second an upgrade. */
  image: Image;
  /** Where a member listens for clients. */
  port: number;
  /** A client of one member, whose port has been brought to this one on 127.0.0.1. */
  connect(port: number, site: Site): Promise<Client>;
  /** Fits the example to a small, busy machine, before the first commit. */
  prepare?(site: Site): void;
  /** Gives the StatefulSet the best shutdown that the system or its charts offer, for the benchmark's baseline. */
  shutDownGracefully?(site: Site): void;
  /** What its operator does by hand, such as unsealing. It is called again and again, and may fail. */
  attend?(site: Site): Promise<unknown>;
  /** Runs once the system is up, before the first write: creates a table, say. */
  initialize?(site: Site): Promise<unknown>;

  /** The system's own list of full members, as instance names. Any other entry must show, under whatever name. */
  members(site: Site): Promise<string[]>;
  /** The instances that hold the last role: one, or one for each shard. */
  leaders(site: Site): Promise<string[]>;
  /** False if its profile has no roles. `leaders` then names the members that lead the writer's data. */
  hasRoles?: false;
  /** The writes that each full copy of the data holds, by the copy's name. Left out, every instance's `read`. */
  copies?(site: Site): Promise<Record<string, string[]>>;
  /** False if its profile has no `switchover`. */
  handsOver?: false;
  /** Keeps a follower from replicating while its Pod stays Ready, and returns the cure. See `site.cutOff`. */
  breakReplication(site: Site, follower: string): Promise<() => Promise<unknown>>;
  /** Edits the manifests for one step of growth, and returns what undoes it. Left out, one more replica. */
  grow?(site: Site): () => void;
  /** A setting that needs no restart. */
  reload?: {
    edit(site: Site): void;
    isApplied(site: Site, instance: string): Promise<boolean>;
  };
}

export interface Client {
  /** Resolves once the write is acknowledged, and rejects if this member does not take it. It may be repeated. */
  write(key: string): Promise<unknown>;
  /** The keys that this member holds. */
  read(): Promise<string[]>;
  close?(): unknown;
}
