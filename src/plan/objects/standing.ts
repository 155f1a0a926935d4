import { comparedBody } from "../../api/bodies/object-body.ts";
import { describeObject, groupKind } from "../../api/objects.ts";
import { declaresReplicas, REPLICAS } from "./change.ts";
import type { Draft } from "./draft.ts";
import { listSome } from "./guard.ts";
import { expires, hasEnded } from "./jobs.ts";
import type { Cause, Subject } from "./subject.ts";

export function noteDrift(draft: Draft, { object: { kind, namespace, name } }: Subject, cause: Cause): void {
  const fields = cause.type === "edited" ? cause.fields : [];
  const scaled = fields.every(({ field }) => field === REPLICAS.field);
  const change = fields.length === 0 ? "deleted" : scaled ? "scaled" : "edited";
  draft.drift.push({ kind, namespace, name, fields, change });
}

export function warnOfAutoscaler(draft: Draft, { object, autoscaler, autoscaled }: Subject): void {
  if (!autoscaled || !declaresReplicas(comparedBody(object.body))) return;
  const message = `${describeObject(object)} declares spec.replicas, which ${autoscaler ? describeObject(autoscaler) : "an autoscaler"} also sets; pawl leaves it to the autoscaler, so remove it from the manifest`;
  draft.diagnose(object.origin, "warning", "ReplicasAutoscaled", message);
}

/** Kubernetes restarts these one after another as soon as each is Ready, whatever their data or roles. */
export function warnOfRestarts(draft: Draft, { object }: Subject): void {
  if (groupKind(object) !== "apps/StatefulSet") return;
  const message = `The Pods of ${describeObject(object)} restart with no gate. To have pawl check health and roles between them, run pawl adopt ${object.namespace}/${object.name}`;
  draft.diagnose(object.origin, "notice", "UngatedRestart", message);
}

/** Where an apply has succeeded, and the object still is not as its manifest says. */
function reportUnmet(draft: Draft, { object, live }: Subject): void {
  const name = describeObject(object);
  for (const { field, manager } of live?.stayed ?? []) {
    const why = manager ? `${manager} also sets it` : "the server keeps it";
    draft.diagnose(
      object.origin,
      "warning",
      "NotRemoved",
      `${field} has left the manifest of ${name}, and stays: ${why}`,
    );
  }
  if (!live?.overruled) return;
  const message = `${name} differs from its manifest in ${listSome(live.overruled)}, which the server or a webhook changed as it was applied`;
  draft.diagnose(object.origin, "notice", "Overruled", message);
}

function retryAdvice({ object, hook, live }: Subject): string {
  if (!hook) return live ? "" : ". It has been removed since; change its manifest to run it again";
  return `. To run it again, ${expires(object) ? "" : "delete it, or "}change it or what it belongs to`;
}

/** Reports an object that needs no apply. */
export function reportHealth(draft: Draft, subject: Subject): void {
  const { key, object, live, run } = subject;
  reportUnmet(draft, subject);
  if (run?.state === "started" && !live) {
    const message = `${describeObject(object)} ended and was removed while pawl was not looking, so whether it succeeded is not known`;
    draft.diagnose(object.origin, "warning", "OutcomeUnknown", message);
  }
  const health = hasEnded(run) ? undefined : live?.health;
  const outdated = draft.context.gated?.has(key) ? undefined : live?.outdated;
  draft.wakeBy(health?.stallsAt);
  if (run?.state === "failed") {
    draft.wait(object, "blocked", "Unhealthy", `has failed: ${run.message}${retryAdvice(subject)}`);
  } else if (health?.phase === "Stalled") {
    draft.wait(object, "blocked", "Unhealthy", `has failed: ${health.message}`);
  } else if (health) {
    draft.wait(object, "progress", "NotReady", `is not ready: ${health.message}`);
  } else if (outdated) {
    draft.wait(object, "hold", "PodsOutdated", `has outdated Pods: ${outdated}`);
    draft.diagnose(
      object.origin,
      "warning",
      "PodsOutdated",
      `${describeObject(object)} has outdated Pods: ${outdated}`,
    );
  } else {
    draft.report(object, "Converged");
  }
}
