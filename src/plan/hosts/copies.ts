import { copyName } from "../../api/action.ts";
import { own } from "../../api/json.ts";
import type { Blueprint, ConfigVersion } from "../../api/record.ts";
import { type Work, write } from "../effects/work.ts";
import { blueprintOf, type Known } from "../facts/facts.ts";
import { type ConfigCopy, configCopy } from "../goal/revision.ts";

function copyKey({ id }: Known, config: ConfigVersion): string {
  return `${config.kind}/${copyName(id.name, config)}`;
}

/** The copy, if the commit still has its content. An older one exists only in the cluster and in git's history. */
function declaredCopy({ catalog, id }: Known, config: ConfigVersion): ConfigCopy | undefined {
  const copy = configCopy(catalog, id.namespace, config);
  return copy?.digest === config.digest ? copy : undefined;
}

/** Whether the blueprint's copies exist, as far as they can. */
export function hasCopies(known: Known, blueprint: Blueprint): boolean {
  return blueprint.configs.every((config) => {
    const copy = own(known.seen.copies, copyKey(known, config));
    return copy ? !copy.terminating : !declaredCopy(known, config);
  });
}

/** The revisions that a StatefulSet or a Pod has, or is about to have. */
export function revisionsInUse({ record, seen }: Known): Set<string> {
  const used = new Set<string>();
  for (const { revision } of record.instances) if (revision !== undefined) used.add(revision);
  for (const { stamp } of Object.values(seen.sets)) used.add(stamp.revision);
  for (const { revision } of Object.values(seen.pods)) used.add(revision);
  return used;
}

/** Creates the config copies that are in use, and deletes those that are not. */
export function provideCopies(work: Work): void {
  const readsNone = Object.values(work.record.revisions).every(({ configs }) => configs.length === 0);
  if (readsNone && Object.keys(work.seen.copies).length === 0) return;
  const blueprints = [...revisionsInUse(work)].map((revision) => blueprintOf(work, revision));
  const configs = new Map<string, ConfigVersion>();
  for (const blueprint of blueprints)
    for (const config of blueprint?.configs ?? []) configs.set(copyKey(work, config), config);
  for (const [key, config] of configs) {
    if (own(work.seen.copies, key)) continue;
    const [name, copy] = [copyName(work.id.name, config), declaredCopy(work, config)];
    if (copy?.content) {
      write(
        work,
        `create ${config.kind} ${name}`,
        { type: "CreateCopy", config, name, content: copy.content },
        { token: config.digest },
      );
    } else if (!copy) {
      const message = `${config.kind} ${name}, a copy that an older revision of ${work.id.name} reads, is gone; a Pod of that revision cannot start again`;
      work.out.diagnose("warning", "CopyMissing", message);
    }
  }
  // A revision whose blueprint was lost may read any of them.
  if (!blueprints.includes(undefined)) deleteCopies(work, (key) => !configs.has(key));
}

export function deleteCopies(work: Work<Known>, isUnused: (key: string) => boolean): void {
  for (const [key, { uid, terminating }] of Object.entries(work.seen.copies)) {
    if (terminating || !isUnused(key)) continue;
    const kind = key.startsWith("Secret/") ? "Secret" : "ConfigMap";
    const name = key.slice(kind.length + 1);
    write(work, `delete ${kind} ${name}`, { type: "DeleteCopy", kind, name, uid });
  }
}
