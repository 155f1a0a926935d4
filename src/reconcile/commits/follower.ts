import type { Cluster, Progress } from "../../api/cluster.ts";
import type { Desired, Policy } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { Failure } from "../../api/failure.ts";
import { changedPart, type SourceBinding } from "../../api/inventory.ts";
import { sameJson } from "../../api/json.ts";
import { NO_WITNESS, type Observed } from "../../api/observed.ts";
import { GitFailure } from "../../git/index.ts";
import { shortCommit } from "../../status/wording.ts";
import { bindingOf } from "./binding.ts";
import { consentSince, givesConsent, isConsentSpent, joinConsents } from "./consent.ts";
import type { Reading, Source } from "./source.ts";

/** Which commit to apply, and with what consent. */
export interface Course {
  /** Exactly this commit, in place of the branch's tip. */
  readonly ref?: string;
  /** False upholds the last accepted commit. */
  readonly advance?: boolean;
  readonly allowRollback?: boolean;
  readonly allowPrune?: boolean;
  readonly rebind?: boolean;
  readonly drift?: Policy["drift"];
  readonly runner?: Policy["runner"];
}

export interface Target {
  /** The commit that was asked for. */
  readonly head: Reading;
  /** `head` if it is valid, else the last accepted commit if there is one. */
  readonly inForce?: Pick<Reading, "commit" | "capabilities" | "findings" | "isOutdated"> & {
    readonly desired: Desired;
  };
  readonly diagnostics: readonly Diagnostic[];
  /** The cluster's Progress says what this target needs it to. */
  readonly recorded: boolean;
}

/** Decides which commit is in force, and keeps the cluster's Progress in step. */
export class Follower {
  readonly #cluster: Cluster;
  readonly #source: Source;
  readonly #course: Course;
  readonly #name: string;
  #progress: Progress | undefined;
  #progressWrites: Promise<unknown> = Promise.resolve();
  #target: Target | undefined;
  /** `--allow-prune` is consent for the commit that its user saw, and not for one that arrives during the run. */
  #firstHead: string | undefined;
  #binding: SourceBinding | undefined;
  /** `--rebind` takes a name over once: two daemons that have it must not take it in turns. */
  #mayRebind: boolean;

  constructor(cluster: Cluster, source: Source, course: Course, name: string) {
    this.#cluster = cluster;
    this.#source = source;
    this.#course = course;
    this.#name = name;
    this.#mayRebind = course.rebind === true;
  }

  get target(): Target | undefined {
    return this.#target;
  }

  get progress(): Progress | undefined {
    return this.#progress;
  }

  /** Forgets the target if another writer has moved on, so that nothing older than its commit is applied. */
  async readProgress(): Promise<void> {
    const progress = await this.#cluster.readProgress();
    if (!sameJson(progress, this.#progress) || !this.#target?.recorded) this.#target = undefined;
    this.#progress = progress;
  }

  /** Aims at `head`, or with none at the last accepted commit. It writes only while `lost` is a Lease still held. */
  async aimAt(head: string | undefined, lost: AbortSignal | undefined): Promise<Target> {
    const accepted = this.#progress?.commit;
    const commit = head ?? accepted;
    if (commit === undefined) {
      throw new Failure(
        `This cluster has accepted no commit for the name "${this.#name}", so there is none to uphold. Run pawl reconcile without --no-advance first.`,
      );
    }
    this.#firstHead ??= commit;
    const known = this.#target;
    if (known?.head.commit === commit && known.recorded && known.inForce) {
      const isSame = known.head === (await this.#source.read(commit));
      if (isSame && (known.inForce.commit === commit || !(await known.inForce.isOutdated?.()))) return known;
    }
    const bound = (await this.#cluster.readInventory())?.binding;
    const binding = await bindingOf(
      this.#source,
      commit,
      { bound, accepted },
      { name: this.#name, rebind: this.#mayRebind },
    );
    const isTakeover = this.#mayRebind && bound !== undefined && bound.repository !== binding.repository;
    if (accepted !== undefined && accepted !== commit && !isTakeover) await this.#refuseRollback(commit, accepted);
    if (bound?.repository === binding.repository) this.#mayRebind = false;
    this.#binding = binding;

    const reading = await this.#source.read(commit);
    if (!reading.manifests) {
      this.#target = { head: reading, ...(await this.#uphold(reading, accepted)), recorded: true };
      return this.#target;
    }
    const given = await consentSince(this.#source, { from: accepted, to: commit }, bound, binding);
    const inherits = !changedPart(bound, binding) && (accepted === commit || (await this.#hasUnspentConsent()));
    const time = await this.#timeOf(commit);
    const advance = (progress: Progress | undefined): Progress => ({
      commit,
      time,
      ...joinConsents(given, inherits ? progress : undefined),
    });
    if (lost) await this.#updateProgress(advance, lost);
    const progress = advance(this.#progress);
    this.#target = {
      head: reading,
      inForce: this.#inForce(reading, progress),
      diagnostics: reading.diagnostics,
      recorded: sameJson(progress, this.#progress),
    };
    return this.#target;
  }

  /** Whether the Progress has a consent that `observed` shows to have been used. */
  hasSpentConsent(desired: Desired, observed: Observed): boolean {
    return givesConsent(this.#progress) && isConsentSpent(desired, observed, this.#cluster.now());
  }

  /** Withdraws the consent to prune that `commit` carried, so that it cannot cover a later mistake. */
  async spendConsent(commit: string, lost: AbortSignal): Promise<void> {
    await this.#updateProgress(
      (progress) => (progress?.commit === commit ? { commit, time: progress.time } : progress),
      lost,
    );
    const target = this.#target;
    if (target?.inForce?.commit !== commit) return;
    const desired = { ...target.inForce.desired, policy: this.#policy({ commit }) };
    this.#target = { ...target, inForce: { ...target.inForce, desired } };
  }

  /** A writer may have died between using the consent and withdrawing it. */
  async #hasUnspentConsent(): Promise<boolean> {
    const progress = this.#progress;
    if (!progress || !givesConsent(progress) || (await this.#timeOf(progress.commit)) === undefined) return false;
    const desired = this.#inForce(await this.#source.read(progress.commit), progress)?.desired;
    if (!desired) return false;
    const observed = { ...(await this.#cluster.observe(desired)), attempts: {}, witness: NO_WITNESS };
    return !this.hasSpentConsent(desired, observed);
  }

  #inForce(reading: Reading, progress: Progress): Target["inForce"] {
    const { commit, manifests, capabilities, findings, isOutdated } = reading;
    return (
      manifests && {
        commit,
        capabilities,
        findings,
        isOutdated,
        desired: { ...manifests, policy: this.#policy(progress) },
      }
    );
  }

  #policy({ commit, allowPrune, allowPruneOf }: Progress): Policy {
    return {
      source: this.#name,
      drift: this.#course.drift ?? "correct",
      runner: this.#course.runner ?? "run",
      allowPrune: allowPrune === true || (this.#course.allowPrune === true && commit === this.#firstHead),
      allowPruneOf,
      binding: this.#binding,
    };
  }

  async #uphold(invalid: Reading, accepted: string | undefined): Promise<Pick<Target, "inForce" | "diagnostics">> {
    if (accepted === undefined) return { diagnostics: invalid.diagnostics };
    let why = "it is invalid with this version of pawl and these flags";
    try {
      const inForce = this.#inForce(await this.#source.read(accepted), this.#progress ?? { commit: accepted });
      if (inForce) return { inForce, diagnostics: invalid.diagnostics };
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      why = `it cannot be read (${error.message})`;
    }
    const message = `The last accepted commit, ${shortCommit(accepted)}, is not upheld, because ${why}. The cluster is left as it is.`;
    return { diagnostics: [...invalid.diagnostics, { severity: "warning", code: "NothingUpheld", message }] };
  }

  async #refuseRollback(commit: string, accepted: string): Promise<void> {
    const { repository } = this.#source;
    const pinned = this.#course.ref !== undefined;
    // A remote's tip goes back only by a force-push, which is followed. A checkout's may simply be out of date.
    if (this.#course.allowRollback || !(pinned || repository.checkout)) return;
    const relation = await repository.relation(commit, accepted);
    const [ours, theirs] = [shortCommit(commit), shortCommit(accepted)];
    const goesByTime = relation === "unknown" || (pinned && relation === "unrelated");
    if (relation === "older" || (goesByTime && (await this.#predates(commit)))) {
      throw new Failure(
        `Commit ${ours} is older than ${theirs}, which this cluster has accepted. Pass --allow-rollback to go back to it.`,
      );
    }
    if (repository.checkout && relation === "unrelated" && (await this.#timeOf(accepted)) === undefined) {
      throw new Failure(
        `This checkout lacks ${theirs}, which this cluster has accepted, so ${ours} may be older. Run git pull, or pass --allow-rollback.`,
      );
    }
    if (pinned && relation === "unknown") {
      throw new Failure(
        `The repository holds too little history to tell whether ${ours} is older than ${theirs}, which this cluster has accepted. Fetch more of it, or pass --allow-rollback.`,
      );
    }
  }

  async #predates(commit: string): Promise<boolean> {
    const [ours, theirs] = [await this.#timeOf(commit), this.#progress?.time];
    return ours !== undefined && theirs !== undefined && ours < theirs;
  }

  /** Undefined if the repository does not have the commit. */
  async #timeOf(commit: string): Promise<number | undefined> {
    return (await this.#source.find(commit))?.time;
  }

  /** One at a time: a new commit may arrive while the consent of the last is being spent. */
  #updateProgress(change: (progress: Progress | undefined) => Progress | undefined, lost: AbortSignal): Promise<void> {
    const written = this.#progressWrites.then(async () => {
      const next = change(this.#progress);
      if (!next || sameJson(next, this.#progress)) return;
      if (lost.aborted) throw new Failure("The Lease is no longer held, so the commit was not recorded.");
      await this.#cluster.writeProgress(next);
      this.#progress = next;
    });
    this.#progressWrites = written.catch(() => {});
    return written;
  }
}

/** The commit that `course` asks for; undefined for the last accepted one, which only the cluster knows. */
export async function headOf(source: Source, course: Course): Promise<string | undefined> {
  if (course.advance === false) return undefined;
  return course.ref === undefined ? source.tip() : source.repository.resolve(course.ref);
}
