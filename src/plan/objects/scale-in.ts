import { comparedBody, ignoredPointers, withFieldsOf } from "../../api/bodies/object-body.ts";
import { hasConsent } from "../../api/bodies/retention.ts";
import { volumeName } from "../../api/bodies/volumes.ts";
import { numberAt, objectsAt } from "../../api/json.ts";
import { claimName } from "../../api/names.ts";
import { declaresReplicas, REPLICAS } from "./change.ts";
import type { Draft } from "./draft.ts";
import { deletesClaims, describeScaleInHold, objectionToScaleIn, type ScaleIn, unwrittenCount } from "./guard.ts";
import type { Subject } from "./subject.ts";

/** The claims that a StatefulSet's own controller would delete after the apply. */
function scaleInOf({ object, live, entry, paused, autoscaled }: Subject): ScaleIn | undefined {
  if (!live?.scale || paused || autoscaled || !deletesClaims(object, object.body, "whenScaled")) return undefined;
  const written = numberAt(comparedBody(object.body), "spec", "replicas");
  const wasWritten = declaresReplicas(withFieldsOf(undefined, live.body ?? {}, ignoredPointers(object.body)));
  if (written === undefined && !wasWritten) return undefined;
  const volumes = objectsAt(object.body, "spec", "volumeClaimTemplates");
  const first = numberAt(object.body, "spec", "ordinals", "start") ?? 0;
  const claims = Array.from({ length: live.scale.replicas }, (_, index) =>
    volumes.map((volume) => claimName(volumeName(volume), `${object.name}-${first + index}`)),
  );
  return {
    name: object,
    lost: claims.slice(written ?? 1).flat(),
    total: claims.flat().length,
    absent:
      written === undefined ? `${REPLICAS.field} is no longer written` : unwrittenCount(written, object.counts, entry),
    rebound: entry?.rebound,
  };
}

/** Why a plain StatefulSet may not shrink. */
export function heldScaleIn(draft: Draft, subject: Subject): string | undefined {
  const { object } = subject;
  const scaleIn = hasConsent(draft.desired.policy, object) ? undefined : scaleInOf(subject);
  const objection = scaleIn && objectionToScaleIn(scaleIn);
  if (!objection) return undefined;
  draft.awaitConsent.push(object);
  return describeScaleInHold(scaleIn, objection);
}
