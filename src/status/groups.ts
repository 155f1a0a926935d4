import { groupBy } from "../api/groups.ts";
import { keyOf } from "../api/names.ts";
import type { Group, Status, StatusInput, Unsettled } from "./document.ts";
import { workloadKeyOf } from "./wording.ts";

export function composeGroups(
  previous: Status | undefined,
  { standing, steps }: StatusInput,
  unsettled: ReadonlyMap<string, Unsettled>,
): readonly Group[] | undefined {
  const grouped = standing?.workloads.filter(({ group }) => group !== undefined) ?? [];
  if (grouped.length === 0) return undefined;
  const before = new Map(previous?.groups?.map((group) => [keyOf(group), group.taken]));
  return [...groupBy(grouped, ({ namespace, group = "" }) => keyOf({ namespace, name: group }))].map(([key, all]) => {
    const members = all.toSorted((a, b) => (a.groupPlace ?? all.length) - (b.groupPlace ?? all.length));
    const keys = new Set<string | undefined>(members.map(keyOf));
    // A member that is still at work knows which of its instances count, since its revisions may have changed again.
    const counted = members.flatMap((one) => {
      const progress = unsettled.get(keyOf(one));
      return progress ? (progress.taken ?? []) : one.instances.map(({ name }) => name);
    });
    const fresh = steps.flatMap((step) => (keys.has(workloadKeyOf(step)) && step.instance) || []);
    const taken = [...new Set([...(before.get(key) ?? []), ...fresh])].filter((name) => counted.includes(name));
    const isAtWork = members.some((one) => unsettled.has(keyOf(one)));
    const { namespace = "", group: name = "" } = members[0] ?? {};
    return { namespace, name, workloads: members.map((one) => one.name), taken: isAtWork ? taken : undefined };
  });
}
