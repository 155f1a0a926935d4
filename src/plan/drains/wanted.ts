import { own } from "../../api/json.ts";
import type { Wanted } from "../../api/record.ts";
import type { Work } from "../effects/work.ts";
import { isUp } from "../facts/condition.ts";
import { podOf } from "../facts/facts.ts";
import { isDraining } from "../facts/room.ts";
import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { marksOf } from "./marks.ts";

/** `kubectl drain` asks twice in this time. */
const OPEN_MS = 12_000;

/**
 * A drain asks for a Pod by name until it gets it. If the Pod goes in another way, as in a rollout, the drain goes on to
 * ask for its successor on another node. A budget that the daemon keeps closed while all is well would hold it for ever,
 * so the instance counts as being on the drained node until the drain has had its chance.
 */
export function trackDrains(work: Work): void {
  const mayStayClosed = work.policy.runner === "daemon" && (work.workload.drains || work.siblings);
  const { record } = work;
  const entries = (mayStayClosed ? record.instances : []).flatMap((one) => {
    const wanted = wantedNow(work, one);
    return wanted ? [[one.name, wanted] as const] : [];
  });
  if (entries.length > 0) record.wanted = Object.fromEntries(entries);
  else record.wanted &&= undefined;
}

function wantedNow(work: Work, instance: Instance): Wanted | undefined {
  const pod = podOf(work, instance);
  if (pod?.terminating && pod.evicted && !instance.restart) return undefined;
  const node = [pod?.node, instance.restart?.node].find((one) => one !== undefined && isDraining(work, one));
  if (node !== undefined) return { node };
  const wanted = own(work.record.wanted, instance.name);
  if (!wanted || !isDraining(work, wanted.node)) return undefined;
  const isOpen = marksOf(work).size === 0 && work.record.instances.every((one) => !isStaying(one) || isUp(work, one));
  const openSince = isOpen ? (wanted.openSince ?? work.now) : undefined;
  return openSince !== undefined && work.out.reached(openSince + OPEN_MS)
    ? undefined
    : { node: wanted.node, openSince };
}
