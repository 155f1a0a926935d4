import { differences } from "../api/bodies/object-diff.ts";
import { own } from "../api/json.ts";
import { keyOf, type Named } from "../api/names.ts";
import type { ObservedWorkload } from "../api/observed.ts";
import { formatPath } from "../api/path.ts";
import type { AppliedElsewhere } from "../api/standstill.ts";
import { type Applier, hashOf } from "../api/stateful-set.ts";
import { commandLine } from "./commands.ts";

const CHANGES_KEPT = 10;

/** What another tool, or a person, has changed in a gated StatefulSet's template, while that is not rolled out. */
export function appliedElsewhere(seen: ObservedWorkload): AppliedElsewhere | undefined {
  const { record, statefulSet: set, namespace } = seen;
  if (!record || typeof set !== "object" || !set.appliedBy) return undefined;
  const isOlder = (revision: string | undefined) => revision !== undefined && hashOf(revision) !== set.updateHash;
  // Once every instance has been Ready on the template, nothing shows that a fault is its doing.
  const lastGood = record.instances.map(({ readyRevision }) => readyRevision).find(isOlder);
  if (lastGood === undefined) return undefined;
  const target = record.targets.find(({ revision }) => !isOlder(revision));
  const [before, after] = [lastGood, target?.revision ?? ""].map((one) => own(record.revisions, one)?.template);
  const found = before && after ? differences(before, after, [{ key: "template" }]) : [];
  return {
    ...wayBack(set.appliedBy, { namespace, name: set.name }),
    changes: found.slice(0, CHANGES_KEPT).map(({ path, ...sides }) => ({ path: formatPath(path), ...sides })),
  };
}

function wayBack({ tool, name, namespace = "" }: Applier, set: Named): Omit<AppliedElsewhere, "changes"> {
  const key = keyOf({ namespace, name });
  // Flux and Argo CD would put the change back after any rollback in the cluster.
  const afterRevert = (command: string) => `revert the change in its source, then: ${command}`;
  switch (tool) {
    case "Helm":
      return { by: `Helm release ${key}`, undo: commandLine(["helm", "rollback", name], { namespace }) };
    case "HelmRelease":
    case "Kustomization": {
      const command = commandLine(["flux", "reconcile", tool.toLowerCase(), name], { namespace, withSource: true });
      return { by: `Flux's ${tool} ${key}`, undo: afterRevert(command) };
    }
    case "Application":
      return { by: `Argo CD's Application ${name}`, undo: afterRevert(commandLine(["argocd", "app", "sync", name])) };
    case "other": {
      const words = ["kubectl", "rollout", "undo", `statefulset/${set.name}`];
      return { by: name, undo: commandLine(words, { namespace: set.namespace }) };
    }
  }
}
