import { loadManifests, ManifestCache } from "../../../src/manifest/index.ts";

/**
 * A scenario's commit is a merge patch over these documents. `db` is a Workload's spec, `op/grow` an Operation's,
 * `config/settings` a ConfigMap's data, `set/db` a StatefulSet's spec and `deployment/api` a Deployment's `{replicas, dependsOn}`; null deletes.
 * A Workload's or pool's `image`, `cpu`, `labels`, `annotations`, `config`, `volume`, `class` and list of `hooks`
 * stand for the longer fields, and so do `claimLabels` and a StatefulSet's own annotations, its `marks`, and the `release` in its labels.
 * `service/db` is a
 * headless Service, and `budget/db` the spec of a disruption budget over the StatefulSet `db`.
 */
export function merge(base, patch) {
  if (patch === null || typeof patch !== "object" || Array.isArray(patch)) return patch;
  const merged = { ...(typeof base === "object" && !Array.isArray(base) ? base : {}) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value);
  }
  return merged;
}

const ON_A_PEER = ["join", "decommission", "recommission", "forceRemove"];

/**
 * `decommission+until` has an `until` probe, and `decommission+self` runs on the member itself. Hooks with `+shared` have
 * one command.
 */
function hookOf(word) {
  const [name, ...options] = word.split("+");
  const exec = (...words) => ({ command: ["dbctl", ...words, "$(PAWL_INSTANCE)"] });
  const runOn = ON_A_PEER.includes(name) && !options.includes("self") ? "Peer" : undefined;
  return [
    name,
    {
      runOn,
      exec: exec(options.includes("shared") ? "status" : name),
      until: options.includes("until") ? { exec: exec("check", name) } : undefined,
      ...Object.fromEntries(
        ["choosesSuccessor", "whileUnready"].filter((flag) => options.includes(flag)).map((flag) => [flag, true]),
      ),
    },
  ];
}

function longhand({ image, cpu, labels, annotations, config, volume, claimLabels, class: storageClassName, ...rest }) {
  const resources = cpu && { requests: { cpu } };
  const mounts = [config && { name: "config", mountPath: "/etc/db" }].filter(Boolean);
  const container = (image || cpu) && {
    name: "main",
    image: image && `db:${image}`,
    resources,
    volumeMounts: config && mounts,
  };
  const spec = container && {
    containers: [container],
    volumes: config && [{ name: "config", configMap: { name: config } }],
  };
  const metadata = (labels || annotations) && { labels, annotations };
  const claim = { accessModes: ["ReadWriteOnce"], storageClassName, resources: { requests: { storage: volume } } };
  const volumeClaimTemplates = volume && [{ metadata: { name: "data", labels: claimLabels }, spec: claim }];
  return merge({ template: (spec || metadata) && { metadata, spec }, volumeClaimTemplates }, rest);
}

function workloadSpec({ hooks, pools, ...fields }) {
  const roles = hooks?.some((word) => word.split("+")[0] === "role") ? ["follower", "leader"] : undefined;
  const named =
    pools && (Array.isArray(pools) ? pools : Object.entries(pools).map(([name, pool]) => ({ name, ...pool })));
  return {
    roles,
    ...longhand({ image: fields.statefulSet ? undefined : "v1", ...fields }),
    pools: named?.map(longhand),
    hooks: hooks && Object.fromEntries(hooks.map(hookOf)),
  };
}

export function statefulSetOf(name, { marks, release, ...fields }) {
  const labels = { app: name };
  const spec = longhand({ image: "v1", ...fields, labels: { ...fields.labels, ...labels } });
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: {
      name,
      ...(marks && { annotations: marks }),
      ...(release && { labels: { "app.kubernetes.io/name": "db", "app.kubernetes.io/instance": release } }),
    },
    spec: { serviceName: name, selector: { matchLabels: labels }, ...spec },
  };
}

function manifestOf(key, { wave, ...fields }) {
  const [kind, name] = key.includes("/") ? key.split("/") : ["workload", key];
  const metadata = { name, annotations: wave && { "pawl.dev/wave": String(wave) } };
  if (kind === "workload") return { apiVersion: "pawl.dev/v1", kind: "Workload", metadata, spec: workloadSpec(fields) };
  if (kind === "op")
    return { apiVersion: "pawl.dev/v1", kind: "Operation", metadata, spec: { workload: "db", ...fields } };
  if (kind === "set") return statefulSetOf(name, fields);
  if (kind === "service") return { apiVersion: "v1", kind: "Service", metadata, spec: { clusterIP: "None" } };
  if (kind === "budget") {
    const spec = { selector: { matchLabels: { app: "db" } }, ...fields };
    return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec };
  }
  if (kind === "config") return { apiVersion: "v1", kind: "ConfigMap", metadata, data: fields };
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image: "app:v1" }] } };
  const annotations = { "pawl.dev/depends-on": fields.dependsOn };
  const spec = { replicas: fields.replicas, selector: { matchLabels: labels }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, annotations }, spec };
}

export function filesOf(documents) {
  const file = ([key, fields]) => [
    `${key.replace("/", "-")}.json`,
    `${JSON.stringify(manifestOf(key, fields), null, 1)}\n`,
  ];
  return Object.fromEntries(Object.entries(documents).map(file));
}

const cache = new ManifestCache();

/** The documents as the real reader sees them. */
export function load(documents) {
  const files = { ...filesOf(documents), "empty.yaml": "# Keeps the folder in git.\n" };
  const entries = Object.entries(files).map(([path, text]) => ({ path, type: "file", id: `${path} ${text}` }));
  const tree = { entries, read: async (path) => Buffer.from(files[path]) };
  return loadManifests(tree, { path: ".", namespace: "default", unknownFields: "error", cache });
}
