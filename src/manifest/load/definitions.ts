import { groupBy } from "../../api/groups.ts";
import { Latest } from "../../api/memo.ts";
import { DEFINITION, groupKind } from "../../api/objects.ts";
import type { Declarations } from "./declarations.ts";

const trimmed = new Latest<Declarations>();

/**
 * Each release of a chart brings its `crds/` along, and Helm installs them once. So a definition from there gives way to
 * one that is declared in any other way, and else to that of the chart with the highest version.
 */
export function withDefinitionsOnce<Source extends { readonly found: Declarations }>(
  sources: readonly Source[],
): readonly Source[] {
  if (!sources.some(({ found }) => found.releases?.some(({ definitions }) => definitions.length > 0))) return sources;
  const all = sources.flatMap(({ found }) =>
    found.objects
      .filter((object) => groupKind(object) === DEFINITION)
      .map((object) => ({
        object,
        from: found.releases?.find(({ definitions }) => definitions.includes(object.name)),
      })),
  );
  const beaten = [...groupBy(all, ({ object }) => object.name).values()].flatMap((twins) => {
    const brought = twins.flatMap(({ object, from }) => (from ? { object, version: from.version } : []));
    brought.sort((a, b) => b.version.localeCompare(a.version, "en", { numeric: true }));
    return brought.slice(Number(brought.length === twins.length)).map(({ object }) => object);
  });
  return sources.map((source) => {
    const { found } = source;
    const objects = found.objects.filter((object) => !beaten.includes(object));
    if (objects.length === found.objects.length) return source;
    const gone = found.objects.flatMap((object) => (beaten.includes(object) ? object.name : [])).join();
    return { ...source, found: trimmed.get(found, [gone], () => ({ ...found, objects })) };
  });
}
