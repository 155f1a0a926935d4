import { own } from "../../api/json.ts";
import { diagnose, type Work } from "../effects/work.ts";
import { referencesOf } from "../goal/originals.ts";
import { coreKey, inPlaceRule } from "../goal/revision.ts";

/** pawl learns of a change to configuration from git alone, so a Reload rule on what another tool applies never fires. */
export function reportUnseenConfig(work: Work): void {
  const { workload, targets, catalog, id, observed } = work;
  if (!workload.rollout.rules.some(({ strategy }) => strategy === "Reload")) return;
  const covered = [...targets.values()].flatMap(({ blueprint: { template } }) =>
    referencesOf(template).flatMap((reference) => {
      const [rule, key] = [
        inPlaceRule(workload, template, reference),
        coreKey(reference.kind, id.namespace, reference.name),
      ];
      // Pruning speaks of one that has only just left git.
      const isSeen = catalog.has(key) || own(observed.objects.inventory?.objects, key) !== undefined;
      return rule?.strategy === "Reload" ? { ...reference, rule, isSeen } : [];
    }),
  );
  for (const { kind, name, rule } of covered) {
    if (covered.some((other) => other.rule === rule && other.isSeen)) continue;
    const message = `The Reload rule on ${rule.path} can never run: ${kind} ${name} is not in the repository, so pawl sees no change to it. Declare it here, or remove the rule and have its changes roll the Pods with a checksum annotation`;
    diagnose(work, "error", "UnseenConfig", message, "/spec/rollout/rules");
  }
}
