import { annotationOf } from "../../../api/bodies/object-body.ts";
import { groupBy } from "../../../api/groups.ts";
import { at, objectAt } from "../../../api/json.ts";
import { readYamlBytes } from "../../read/yaml.ts";
import type { Document } from "../renderer.ts";
import { nameIn, ownKey } from "./inquiry.ts";
import type { Release } from "./release.ts";
import type { Staged } from "./template.ts";

/**
 * Helm lets hooks share a name with each other and with an ordinary object, since they exist at different times, and
 * two subcharts bring the same definition. The one that counts is the ordinary object, or else this revision's hook.
 */
export function withoutTwins(release: Release, revision: number, documents: readonly Document[]): readonly Document[] {
  const rank = ({ value, fromCrds }: Document): number => {
    const events = annotationOf(objectAt(value), "helm.sh/hook");
    if (events === undefined) return fromCrds ? 1 : 0;
    if (events.includes(revision === 1 ? "-install" : "-upgrade")) return 2;
    return /-(install|upgrade)/.test(events) ? 3 : 4;
  };
  const namesakes = groupBy(documents, ({ value }) => ownKey(release, nameIn(objectAt(value))));
  const beaten = [...namesakes.values()].flatMap((twins) => {
    const [first, ...others] = twins.toSorted((a, b) => rank(a) - rank(b));
    // Two ordinary objects of one name are an error, and so are two hooks that would both run.
    return others.filter((other) => first && (rank(other) > rank(first) || rank(other) === 1 || rank(other) > 2));
  });
  return documents.filter((document) => !beaten.includes(document));
}

export function versionOf({ chart }: Staged): string {
  const bytes = chart.files.get("Chart.yaml")?.bytes ?? new Uint8Array();
  return String(at(readYamlBytes("Chart.yaml", bytes, "last").documents[0]?.value, "version"));
}
