import { findConfig } from "../../api/bodies/references.ts";
import type { ConfigVersion, Reload } from "../../api/record.ts";
import { noteProgress } from "../effects/progress.ts";
import type { Work } from "../effects/work.ts";
import { blueprintOf, type Facts, isRecordLost, livePodOf } from "../facts/facts.ts";
import { isReloading } from "../facts/reloads.ts";
import { referencesOf } from "../goal/originals.ts";
import type { Instance } from "../record/draft.ts";

/** Notes which Pods run under configuration that has changed. Until the change is applied, new Pods are among them. */
export function noteChangedConfig(work: Work): void {
  const { record, reloadable, pendingObject } = work;
  // What has only now come under a rule may have changed in the same commit. One reload too many is the lesser fault.
  const hasPast = work.seen.record !== undefined || isRecordLost(work);
  const before = (now: ConfigVersion): ConfigVersion =>
    findConfig(record.reloadable, now) ?? (hasPast ? { ...now, digest: "" } : now);
  const changed = reloadable
    .map(before)
    .filter((had, index) => had.digest !== reloadable[index]?.digest || findConfig(record.changing, had));
  // A reload that is under way is seen through first, unless it awaits an `until`, which the change may be the cure of.
  const isMidway = (one: Instance): boolean =>
    isReloading(work, one) && (one.reload?.doneAt !== undefined || !one.reload?.task?.accepted);
  const deferred = changed.length > 0 && record.instances.some(isMidway);
  if (changed.length > 0 && !record.changing) noteProgress(work);
  for (const instance of record.instances)
    if (instance.reload || changed.length > 0) instance.reload = nextReload(work, instance, deferred ? [] : changed);
  const settled = !pendingObject && !deferred;
  if (settled) record.reloadable = reloadable.length > 0 ? reloadable : undefined;
  record.changing = settled || changed.length === 0 ? undefined : changed;
}

function nextReload(facts: Facts, instance: Instance, changed: readonly ConfigVersion[]): Reload | undefined {
  const pod = livePodOf(facts, instance);
  if (!pod) return undefined;
  const last = instance.reload?.podUid === pod.uid ? instance.reload : undefined;
  const blueprint = blueprintOf(facts, pod.revision);
  // A revision that pawl does not know may become the target again, and then no restart brings the change.
  const mayRead = (config: ConfigVersion): boolean =>
    !blueprint || (!!findConfig(referencesOf(blueprint.template), config) && !findConfig(blueprint.configs, config));
  const had = last?.had.filter((config) => findConfig(facts.reloadable, config) && mayRead(config)) ?? [];
  const fresh = changed.filter(mayRead);
  const noted = facts.pendingObject && !last?.task && fresh.every((config) => findConfig(had, config));
  if (fresh.length === 0 || noted) return last && had.length > 0 ? { ...last, had } : undefined;
  const owed = last?.doneAt === undefined ? had : [];
  const isBack = (config: ConfigVersion): boolean => findConfig(facts.reloadable, config)?.digest === config.digest;
  return {
    podUid: pod.uid,
    since: facts.now,
    had: [...owed, ...fresh.filter((config) => !findConfig(owed, config))],
    reverts: last?.task ? had.some(isBack) || undefined : last?.reverts,
  };
}
