import { stringify } from "yaml";
import { configMap, deployment, manifest } from "../support/manifests/plain-objects.ts";
import { times } from "./measure.ts";

export const OBJECTS_PER_FILE = 4;

export const yaml = (...objects: object[]) =>
  objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join("---\n");

/** A file of four objects. Its Deployment has no Pods, which would keep the cluster busy and tell nothing about pawl. */
export function application(name: string, setting = "one"): string {
  const container = {
    ports: [{ name: "http", containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
    resources: { requests: { cpu: "100m", memory: "64Mi" } },
  };
  const spec = { clusterIP: "None", selector: { app: name }, ports: [{ port: 80, targetPort: "http" }] };
  return yaml(
    configMap(name, { LOG_LEVEL: "info", SETTING: setting }),
    manifest("v1", "ServiceAccount", name),
    manifest("v1", "Service", name, { spec }),
    deployment(name, { container, spec: { replicas: 0 } }),
  );
}

export const applications = (objects: number) =>
  Object.fromEntries(times(objects / OBJECTS_PER_FILE, (index) => [`app-${index}.yaml`, application(`app-${index}`)]));

export const podOf = (image: string) => ({ containers: [{ name: "main", image }] });

export const workload = (name: string, pod: object, spec: object) =>
  manifest("pawl.dev/v1", "Workload", name, { spec: { template: { spec: pod }, ...spec } });

/** What a user who has no pawl would write in a Workload's place. */
export function statefulSet(name: string, pod: object, spec: object): object[] {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: pod };
  return [
    manifest("v1", "Service", name, { spec: { clusterIP: "None", selector: labels } }),
    manifest("apps/v1", "StatefulSet", name, {
      spec: { serviceName: name, selector: { matchLabels: labels }, template, ...spec },
    }),
  ];
}

/** The same, with the Workload that gates it. */
export const gatedSet = (name: string, pod: object, spec: object): object[] => [
  ...statefulSet(name, pod, spec),
  manifest("pawl.dev/v1", "Workload", name, { spec: { statefulSet: name } }),
];

/** One file for each of `db-0`, `db-1` and so on. */
export const fleetOf = (workloads: number, objectsOf: (name: string) => object | object[]) =>
  Object.fromEntries(times(workloads, (index) => [`db-${index}.yaml`, yaml(...[objectsOf(`db-${index}`)].flat())]));
