import { annotationOf } from "../../api/bodies/object-body.ts";
import type { HookPhase, JobRun } from "../../api/inventory.ts";
import type { JsonObject } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";

/** What Helm's or Argo CD's annotations say of an object. With no phase it is never applied. */
export interface Hook {
  /** As written: `pre-install,pre-upgrade`. */
  readonly events: string;
  /** It runs once in each of these, in this order. */
  readonly install: readonly HookPhase[];
  readonly upgrade: readonly HookPhase[];
  /** Helm runs its hooks one at a time, by weight and then by name. */
  readonly weight?: number;
  readonly deletedOnSuccess: boolean;
}

function words(annotation: string | undefined): readonly string[] {
  return annotation?.toLowerCase().split(/[\s,]+/) ?? [];
}

function phasesOf(events: readonly string[], phases: Readonly<Record<string, HookPhase>>): readonly HookPhase[] {
  return Object.entries(phases).flatMap(([event, phase]) => (events.includes(event) ? phase : []));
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
    const phases = phasesOf(events, { presync: -1, sync: 0, postsync: 1 });
    return { events: written, install: phases, upgrade: phases, deletedOnSuccess };
  }
  return {
    events: written,
    install: phasesOf(events, { "pre-install": -1, "post-install": 1 }),
    upgrade: phasesOf(events, { "pre-upgrade": -1, "post-upgrade": 1 }),
    weight: Number(annotationOf(body, "helm.sh/hook-weight")) || 0,
    deletedOnSuccess,
  };
});

export function isNeverApplied(hook: Hook): boolean {
  return hook.install.length + hook.upgrade.length === 0;
}

/** The phases that are left of this run, the present one first. With no run, all that the hook has. */
export function phasesLeft(hook: Hook | undefined, run: JobRun | undefined): readonly HookPhase[] {
  if (!hook) return [];
  return run ? (run.phases ?? (run.install ? hook.install : hook.upgrade)) : [...hook.install, ...hook.upgrade];
}
