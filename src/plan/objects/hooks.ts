import { annotationOf } from "../../api/bodies/object-body.ts";
import type { JsonObject } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";

/** Before the rest, with it, or after it. */
export type HookPhase = -1 | 0 | 1;

/** What Helm's or Argo CD's annotations say of an object. With neither phase it is never applied. */
export interface Hook {
  /** As written: `pre-install,pre-upgrade`. */
  readonly events: string;
  readonly install?: HookPhase;
  readonly upgrade?: HookPhase;
  /** Helm runs its hooks one at a time, by weight and then by name. */
  readonly weight?: number;
  readonly deletedOnSuccess: boolean;
}

function words(annotation: string | undefined): readonly string[] {
  return annotation?.toLowerCase().split(/[\s,]+/) ?? [];
}

function earliest(events: readonly string[], phases: Readonly<Record<string, HookPhase>>): HookPhase | undefined {
  return Object.entries(phases).find(([event]) => events.includes(event))?.[1];
}

export const hookOf = memoised((body: JsonObject): Hook | undefined => {
  const [argo, helm] = [annotationOf(body, "argocd.argoproj.io/hook"), annotationOf(body, "helm.sh/hook")];
  const written = argo ?? helm;
  if (!written || written === "crd-install") return undefined;
  const events = words(written);
  const policies = ["argocd.argoproj.io", "helm.sh"].flatMap((tool) =>
    words(annotationOf(body, `${tool}/hook-delete-policy`)),
  );
  const deletedOnSuccess = policies.includes("hook-succeeded") || policies.includes("hooksucceeded");
  if (argo) {
    const phase = earliest(events, { presync: -1, sync: 0, postsync: 1 });
    return { events: written, install: phase, upgrade: phase, deletedOnSuccess };
  }
  return {
    events: written,
    install: earliest(events, { "pre-install": -1, "post-install": 1 }),
    upgrade: earliest(events, { "pre-upgrade": -1, "post-upgrade": 1 }),
    weight: Number(annotationOf(body, "helm.sh/hook-weight")) || 0,
    deletedOnSuccess,
  };
});

export function isNeverApplied(hook: Hook): boolean {
  return hook.install === undefined && hook.upgrade === undefined;
}
