import { expect } from "vitest";
import { at, sharedCluster, until } from "../cluster/index.ts";
import { definition, inNamespace, manifest } from "../manifests/plain-objects.ts";
import { random } from "../simulation/random.ts";
import { plainProject } from "../sites/plain-project.ts";

/** A place in a manifest and what may stand there. Git has to undo a hand edit from one value to another. */
const exclusive = (path: string, ...values) => ({ path, values, editable: true });
/** Here a hand edit could add fields, which are then the editor's. */
const optional = (path: string, ...values) => ({ path, values: [undefined, ...values], editable: false });

const podSlots = (root: string) => [
  exclusive(`${root}/containers/0/image`, "app:1", "app:2"),
  exclusive(
    `${root}/containers/0/livenessProbe`,
    undefined,
    { httpGet: { port: 80 } },
    { tcpSocket: { port: 80 } },
    { exec: { command: ["true"] } },
  ),
  exclusive(
    `${root}/containers/0/env`,
    undefined,
    [{ name: "A", value: "1" }],
    [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
  ),
  exclusive(`${root}/containers/0/ports`, undefined, [{ containerPort: 80 }], [{ containerPort: 81 }]),
  exclusive(`${root}/volumes`, undefined, [{ name: "v", emptyDir: {} }], [{ name: "v", hostPath: { path: "/v" } }]),
  optional(`${root}/containers/0/resources`, { limits: { cpu: "1" } }, { requests: { memory: "1Gi" } }),
  optional(`${root}/containers/1`, { name: "side", image: "side:1" }),
  optional(`${root}/serviceAccountName`, "default"),
  optional(`${root}/nodeSelector`, { a: "1" }, { b: "2" }),
  optional(
    `${root}/securityContext`,
    { runAsUser: 1 },
    { seccompProfile: { type: "Localhost", localhostProfile: "p" } },
    { seccompProfile: { type: "RuntimeDefault" } },
  ),
];

const selector = { matchLabels: { app: "x" } };
const template = (more = {}) => ({
  metadata: { labels: { app: "x" } },
  spec: { containers: [{ name: "app" }], ...more },
});
const backend = (port: object) => ({ service: { name: "s", port } });

const kinds = (group: string) => [
  {
    type: ["apps/v1", "Deployment", "deployments"],
    base: { spec: { replicas: 0, selector, template: template() } },
    slots: [
      ...podSlots("/spec/template/spec"),
      optional("/spec/strategy", { type: "Recreate" }, { type: "RollingUpdate" }, { rollingUpdate: { maxSurge: 2 } }),
    ],
  },
  {
    type: ["apps/v1", "StatefulSet", "statefulsets"],
    base: { spec: { replicas: 0, selector, template: template() } },
    slots: [
      ...podSlots("/spec/template/spec"),
      optional(
        "/spec/updateStrategy",
        { type: "OnDelete" },
        { type: "RollingUpdate", rollingUpdate: { partition: 1 } },
      ),
    ],
  },
  {
    type: ["batch/v1", "CronJob", "cronjobs"],
    base: { spec: { suspend: true, jobTemplate: { spec: { template: template({ restartPolicy: "Never" }) } } } },
    slots: [...podSlots("/spec/jobTemplate/spec/template/spec"), exclusive("/spec/schedule", "@daily", "@weekly")],
  },
  {
    type: ["v1", "Service", "services"],
    base: { spec: {} },
    slots: [
      exclusive(
        "/spec/ports",
        [{ name: "web", port: 80 }],
        [{ name: "web", port: 8080 }],
        [{ name: "web", port: 80, protocol: "UDP" }],
      ),
      exclusive("/spec/selector", undefined, { app: "x" }, { app: "y", tier: "z" }),
      optional("/spec/type", "ClusterIP", "NodePort"),
      optional("/spec/sessionAffinity", "ClientIP"),
    ],
  },
  {
    type: ["policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"],
    slots: [exclusive("/spec", { selector, minAvailable: 1 }, { selector, maxUnavailable: 1 })],
  },
  {
    type: ["networking.k8s.io/v1", "Ingress", "ingresses"],
    base: { spec: {} },
    slots: [
      exclusive("/spec/defaultBackend", backend({ number: 80 }), backend({ name: "web" }), {
        resource: { kind: "Bucket", name: "b" },
      }),
    ],
  },
  {
    type: ["v1", "ConfigMap", "configmaps"],
    base: { data: {} },
    slots: [exclusive("/data/a", "1", "2"), optional("/data/b", "", "x"), optional("/binaryData", { c: "AA==" })],
  },
  {
    type: ["v1", "Secret", "secrets"],
    base: { data: {} },
    slots: [exclusive("/data/a", "b25l", "dHdv"), optional("/data/b", "c2l4")],
  },
  {
    type: [`${group}/v1`, "Widget", "widgets"],
    base: { spec: {} },
    slots: [
      exclusive("/spec/store", { disk: { size: 1 } }, { bucket: { name: "b" } }),
      optional("/spec/tags", ["a"], ["b", "a"]),
    ],
  },
];

const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const WIDGET = {
  properties: {
    store: {
      type: "object",
      properties: { disk: open, bucket: open },
      oneOf: [{ required: ["disk"] }, { required: ["bucket"] }],
    },
  },
};

/** Whether each tool that pawl takes over from applies server-side. */
const PREDECESSORS = {
  helm: false,
  "kubectl-client-side-apply": false,
  "kustomize-controller": true,
  "argocd-controller": true,
};

function manifestOf({ kind: { type, base = {}, slots }, name, values }) {
  const object = structuredClone(manifest(type[0], type[1], name, base));
  for (const [index, { path }] of slots.entries()) {
    const steps = path.split("/").slice(1);
    const last = steps.pop();
    if (values[index] !== undefined)
      steps.reduce((value, step) => value[step], object)[last] = structuredClone(values[index]);
  }
  return object;
}

/** What two objects made from one manifest have in common. */
function content({ metadata, status: _status, ...rest }) {
  const allocated = ["clusterIP", "clusterIPs", "nodePort"];
  return JSON.parse(
    JSON.stringify({ name: metadata.name, ...rest }, (key, value) => (allocated.includes(key) ? undefined : value)),
  );
}

/**
 * Takes `copies` objects of each kind through seeded edits, some of them adopted and some edited by hand on the way.
 * After each commit they must be as a fresh apply of it, and nothing may be left to do.
 */
export async function checkEditChains(seed: number, { copies, commits }, onFinished) {
  const dice = random(seed);
  const project = await plainProject("chains", onFinished);
  const { api, namespace } = project;
  const group = `${namespace}.test`;
  await api.apply(definition(group, { spec: WIDGET }));
  await until("the definition", () => api.list(`/apis/${group}/v1/widgets`));
  const pathOf = ({ kind: { type }, name }, space = namespace) =>
    type[1] === "Widget" ? `/apis/${group}/v1/namespaces/${space}/widgets/${name}` : at(type[2], space, name);
  const chains = kinds(group).flatMap((kind) =>
    Array.from({ length: copies }, (_, index) => ({
      kind,
      name: `o${index}`,
      values: kind.slots.map(({ values }) => dice.pick(values)),
    })),
  );

  for (const chain of chains.filter(() => dice.chance(0.6))) {
    const [manager, applies] = dice.pick(Object.entries(PREDECESSORS));
    const object = inNamespace(namespace, manifestOf(chain));
    if (applies) await api.apply(object, manager);
    else await api.request("POST", `${pathOf(chain).replace(/\/[^/]+$/, "")}?fieldManager=${manager}`, object);
  }

  async function expectAsFresh(when: string) {
    const fresh = await sharedCluster().namespace("fresh");
    for (const chain of chains) {
      const expected = await api.apply(inNamespace(fresh, manifestOf(chain)), "fresh");
      const actual = await api.get(pathOf(chain));
      expect(content(actual), `seed ${seed}, ${when}, ${chain.kind.type[1]} ${chain.name}`).toEqual(content(expected));
      await api.delete(pathOf(chain, fresh));
    }
  }

  for (let commit = 1; commit <= commits; commit++) {
    for (const chain of chains) {
      chain.values = chain.kind.slots.map(({ values }, index) =>
        dice.chance(0.5) ? dice.pick(values) : chain.values[index],
      );
    }
    project.declare(chains.map(manifestOf));
    expect((await project.plan()).diagnostics, `seed ${seed}, commit ${commit}`).toEqual([]);
    await project.reconcile();
    await expectAsFresh(`commit ${commit}`);

    for (const chain of chains) {
      const index = dice.below(chain.kind.slots.length);
      const { path, values, editable } = chain.kind.slots[index];
      const value = dice.pick(values);
      if (dice.chance(0.3))
        await api.patch(pathOf(chain), { metadata: { labels: { theirs: `${commit}` } } }, "operator");
      if (!editable || value === undefined || chain.values[index] === undefined) continue;
      const edit = [{ op: "replace", path, value }];
      await api.request("PATCH", `${pathOf(chain)}?fieldManager=kubectl-edit`, edit, "application/json-patch+json");
    }
    await project.reconcile();
    await expectAsFresh(`the hand edits after commit ${commit}`);
  }
  expect(await project.plan()).toMatchObject({ steps: [], diagnostics: [] });
  await project.quietPass();
}
