import { at, type JsonObject, objectsAt, stringAt } from "../json.ts";
import { memoised } from "../memo.ts";
import { valuesAt } from "./pod-needs.ts";

function ofService(body: JsonObject): readonly string[] {
  const ports = [...valuesAt(body.spec, ["ports", "nodePort"]), ...valuesAt(body.spec, ["healthCheckNodePort"])];
  const address = stringAt(body, "spec", "clusterIP");
  return [
    ...ports.filter(Boolean).map((port) => `node port ${port}`),
    ...(address && address !== "None" ? [`cluster IP ${address}`] : []),
  ];
}

/** The usual ingress controllers refuse a second Ingress for a route. */
function ofIngress(body: JsonObject): readonly string[] {
  const className = stringAt(body, "spec", "ingressClassName");
  return objectsAt(body, "spec", "rules").flatMap((rule) =>
    objectsAt(rule, "http", "paths").map(
      ({ path = "/" }) => `route ${rule.host ?? "*"}${path}${className ? ` of class ${className}` : ""}`,
    ),
  );
}

/** What a manifest or a live object has that no second object may, in words for people. */
export const uniqueValues = memoised((body: JsonObject): readonly string[] => {
  if (body.kind === "Service" && body.apiVersion === "v1") return ofService(body);
  if (body.kind === "Ingress" && body.apiVersion === "networking.k8s.io/v1") return ofIngress(body);
  return body.kind === "PriorityClass" && at(body, "globalDefault") === true ? ["the default priority"] : [];
});

/** Whether the server refused an object because another has such a value. */
export function refusesAsTaken(message: string): boolean {
  return /already (allocated|defined|marked as default)/.test(message);
}
