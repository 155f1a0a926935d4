import { type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { isPodLabel, isResize, type Segment, segmentName } from "../../api/path.ts";

/** The name of an environment variable that gets its value from this label or amount of the template. */
export function variableReading(template: JsonObject, path: readonly Segment[]): string | undefined {
  const names = path.map(segmentName);
  const [, , , resized, , side, resource] = names;
  const reads = (container: JsonObject, variable: JsonObject): boolean => {
    if (isPodLabel(path))
      return stringAt(variable, "valueFrom", "fieldRef", "fieldPath") === `metadata.labels['${names[3]}']`;
    const source = objectAt(variable, "valueFrom", "resourceFieldRef");
    return (
      isResize(path) &&
      (source.containerName || container.name) === resized &&
      source.resource === `${side}.${resource}`
    );
  };
  for (const container of [
    ...objectsAt(template, "spec", "containers"),
    ...objectsAt(template, "spec", "initContainers"),
  ]) {
    const variable = objectsAt(container, "env").find((one) => reads(container, one));
    if (variable) return stringAt(variable, "name");
  }
  return undefined;
}
