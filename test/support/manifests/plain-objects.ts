/** Small plain objects, as the tests of plain objects declare them. */
export function manifest(apiVersion: string, kind: string, name: string, content = {}, annotations?: object) {
  return { apiVersion, kind, metadata: { name, ...(annotations && { annotations }) }, ...content };
}

export const configMap = (name: string, data: object = { a: "1" }, annotations?: object) =>
  manifest("v1", "ConfigMap", name, { data }, annotations);

export const secret = (name: string, stringData: object) => manifest("v1", "Secret", name, { stringData });

export const namespaceOf = (name: string, annotations?: object) => manifest("v1", "Namespace", name, {}, annotations);

export const inNamespace = (namespace: string, object) => ({ ...object, metadata: { ...object.metadata, namespace } });

export function deployment(name: string, { container = {}, spec = {}, app = name, annotations = undefined } = {}) {
  const template = {
    metadata: { labels: { app } },
    spec: { containers: [{ name: "app", image: "app:1", ...container }] },
  };
  return manifest(
    "apps/v1",
    "Deployment",
    name,
    { spec: { selector: { matchLabels: { app } }, template, ...spec } },
    annotations,
  );
}

export const statefulSet = (name: string, options = {}) => ({ ...deployment(name, options), kind: "StatefulSet" });

/** It fails at its first try if its image's name contains "failing". */
export function job(name: string, { image = "task:1", container = {}, spec = {}, annotations = undefined } = {}) {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "task", image, ...container }] } };
  return manifest("batch/v1", "Job", name, { spec: { backoffLimit: 0, template, ...spec } }, annotations);
}

export function autoscaler(name: string) {
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name };
  return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, { spec: { scaleTargetRef, maxReplicas: 9 } });
}

/** Defines the kind `Widget`. */
export function definition(group: string, { scope = "Namespaced", spec = {}, annotations = undefined } = {}) {
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { ...open, ...spec }, status: open } } };
  const versions = [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }];
  const content = { spec: { group, scope, names: { kind: "Widget", plural: "widgets" }, versions } };
  return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", `widgets.${group}`, content, annotations);
}

export const widget = (group: string, name: string, spec: object = { size: 1 }, annotations?: object) =>
  manifest(`${group}/v1`, "Widget", name, { spec }, annotations);

export const PRUNE = { "pawl.dev/prune": "true" };
export const KEEP = { "pawl.dev/prune": "false" };
export const RECREATE = { "pawl.dev/recreate": "true" };
