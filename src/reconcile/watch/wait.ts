import { Failure } from "../../api/failure.ts";
import { keyOf } from "../../api/names.ts";
import type { Waited } from "../../api/waited.ts";
import { withSession } from "../../kubernetes/index.ts";
import { type Glance, glanceAt } from "../../kubernetes/workload/glance.ts";
import { connectOptionsOf } from "../cluster/connect.ts";
import { sleep } from "../cluster/wakeup.ts";
import { parseName, type Settings } from "../settings.ts";
import { readingOf } from "./reading.ts";

/** A rollout takes as long as it has Pods, and a stall ends the wait by itself. So this is only for a pawl that is off. */
const DEFAULT_TIMEOUT = 3_600_000;
const RETRY_TIME = 1000;

export interface WaitOptions {
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

/** `pawl wait`. It gives the last reading, which is `Progressing` if the time is up. `onChange` is told of the others. */
export function waitFor(
  settings: Settings,
  named: string,
  { timeout = DEFAULT_TIMEOUT, signal }: WaitOptions,
  onChange: (waited: Waited) => void,
): Promise<Waited> {
  const workload = parseName(named, settings.namespace);
  const deadline = Date.now() + timeout;
  return withSession(connectOptionsOf(settings, "watch"), async (session) => {
    let waited = readingOf(refuseUnknown(await glanceAt(session, workload)));
    let told = "";
    while (waited.phase === "Progressing" && Date.now() < deadline && !signal?.aborted) {
      if (told !== JSON.stringify(waited)) onChange(waited);
      told = JSON.stringify(waited);
      await session.cache.waitForChange(deadline, signal);
      try {
        waited = readingOf(await glanceAt(session, workload));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        // A pipeline rolls back on a failure, and an API server that is away for a while is no reason to.
        waited = { ...waited, why: { code: "Unreadable", message: error.message } };
        await sleep(RETRY_TIME, signal);
      }
    }
    return waited;
  });
}

function refuseUnknown(glance: Glance): Glance {
  const { seen, neighbours } = glance;
  if (seen.unreadable !== undefined) throw new Failure(`Cannot wait for ${keyOf(seen)}: ${seen.unreadable}.`);
  if (seen.record || seen.standstill || typeof seen.statefulSet === "object") return glance;
  const hint =
    neighbours.length > 0 ? `It has ${neighbours.slice(0, 20).join(", ")}.` : "Check the namespace and --context.";
  throw new Failure(
    `Namespace ${seen.namespace} has no Workload ${seen.name}, and no StatefulSet of that name. ${hint}`,
  );
}
