import type { Step } from "../../api/action.ts";
import type { Operation } from "../../api/desired.ts";
import type { Work } from "../effects/work.ts";
import type { Facts } from "../facts/facts.ts";
import type { Hindrance } from "../facts/waits.ts";
import type { Need } from "../gate/need.ts";
import type { Host } from "../hosts/host.ts";
import type { Instance } from "../record/draft.ts";
import type { Rollout } from "../rollout/moves.ts";
import type { Gate } from "./gate.ts";

/** What the activities of one plan share. */
export interface Turn {
  readonly work: Work;
  readonly host: Host;
  readonly rollout: Rollout;
  readonly operations: readonly Operation[];
  readonly gate: Gate;
  /** The steps of the instances that have no Pod to replace, and so move when their host is written. */
  readonly podless: Map<Instance, Step>;
}

/** One activity's work on one instance. Jobs are not stored: each plan derives them from the record. */
export interface Job {
  readonly subject: Instance;
  /** The subject is out of service, and this may be the end of that. */
  readonly repairs?: boolean;
  /** Only a repair can overtake a job that has `begun`. One that is `busy` is disturbing its subject right now. */
  readonly stage?: "begun" | "busy";
  /** It has nothing to do but to hold the lane. `follow` sees it to its end. */
  readonly watching?: boolean;
  /** What those behind it are told, if the wait is not for its subject. `text` is a whole clause. */
  readonly tells?: Hindrance;
  /** It has had the turn before, and comes first among the jobs of its activity. */
  readonly resumes?: boolean;
  /** If it has got no further by this time, it may be stuck on something that a later job would mend. */
  readonly givesWayAt?: number;
}

/** Typed as a method, so that activities with different jobs fit in one table. Each only ever gets its own jobs back. */
type NeedOf<J> = { need(...asked: Parameters<Need<J>>): ReturnType<Need<J>> }["need"];

export interface Activity<J extends Job = Job> {
  /**
   * `disrupt` takes something away from the running system, and has one job at a time. `admit` adds members. `none` is
   * for what the system cannot miss, and waits for no other job.
   */
  readonly lane: "disrupt" | "admit" | "none";
  /** The Pod stays, and so does its role. */
  readonly inPlace?: true;
  /** All its jobs take their turn at once. */
  readonly together?: true;
  /** What those behind one of its jobs are told, as in "db-1 waits: db-2 is restarting". */
  readonly doing?: Hindrance;
  /** Carries on with what the record shows to be under way and needs no turn. */
  follow?(turn: Turn): void;
  /** Its jobs, from the lowest ordinal up. It leaves out those that are held, and says why they are. */
  due(turn: Turn): readonly J[];
  /** Which of them goes first, if not by role and then from the highest ordinal down. */
  first?(facts: Facts, jobs: readonly J[]): J | undefined;
  /** What has to be so before each `step`, in the order in which it is asked. */
  needs(job: J): readonly NeedOf<J>[];
  step(turn: Turn, job: J): void;
}
