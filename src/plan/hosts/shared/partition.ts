import { HELD, type ObservedStatefulSet } from "../../../api/stateful-set.ts";

/** One ordinal of the StatefulSet, from the lowest up. */
export interface Seat {
  /** The hash of its Pod, unless that is missing or terminating, and the hash that the record asks for. */
  readonly has?: string;
  readonly wants?: string;
  /** Its restart is recorded. */
  readonly restarting: boolean;
  /** The gate has let its Pod go in this plan. */
  readonly released: boolean;
  /** Its way has been cleared out of turn, and the gate is asking the others again. */
  readonly askedAfresh: boolean;
}

export interface Steering {
  readonly partition?: number;
  readonly currentHash: string;
  /** What `currentHash` has to be put back to. */
  readonly returnTo?: string;
}

/**
 * Kubernetes brings every Pod at or above the partition to the new template, and a lost Pod below it back on the
 * current one. So the partition stands just below the ordinals that have moved: no lower, or a bad revision would
 * spread, and no higher, or a moved Pod would fall back. With no rollout under way it is at its highest.
 *
 * A broken Pod below the partition can get the new template only if that counts as the current one, so for the moment
 * in which that Pod is replaced, it does.
 *
 * Where another tool applies the StatefulSet, the hold `staysUp` and every Pod is replaced in that way. That tool's next
 * template can come at any moment, and Kubernetes would at once delete a Pod above the partition, whoever else is down.
 */
export function steer(
  set: ObservedStatefulSet,
  seats: readonly Seat[],
  noted: string | undefined,
  staysUp: boolean,
): Steering {
  const { updateHash } = set;
  if (set.partition === undefined) return { currentHash: set.currentHash };
  const live = set.partition;
  const inUse = noted === updateHash || seats.some(({ has, wants }) => (has ?? wants) === noted);
  const currentHash = (inUse ? noted : undefined) ?? set.currentHash;
  const returnTo = currentHash === set.currentHash ? undefined : currentHash;
  if (currentHash === updateHash) return { partition: HELD, currentHash, returnTo };

  const hasMoved = ({ has, wants, restarting, released }: Seat, index: number): boolean => {
    if (has === undefined) return wants === undefined ? live <= index : wants === updateHash;
    return has === updateHash || (wants === updateHash && (released || (restarting && live <= index)));
  };
  const lowest = staysUp ? seats.length : seats.findLastIndex((seat, index) => !hasMoved(seat, index)) + 1;
  const partition = lowest === seats.length ? HELD : lowest;
  const outOfTurn = seats
    .slice(0, lowest)
    .some(
      ({ has, wants, restarting, released, askedAfresh }) =>
        wants === updateHash && (has === undefined ? restarting : (released || askedAfresh) && has !== updateHash),
    );
  return outOfTurn
    ? { partition, currentHash: updateHash, returnTo: currentHash }
    : { partition, currentHash, returnTo };
}
