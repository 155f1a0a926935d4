import { configMap, database, operation, shop } from "../manifests/shop.ts";
import { statefulSetOf } from "../simulation/repository.ts";
import { HOOKS, ROTATE } from "./members.ts";
import type { Story } from "./site.ts";

const DELETE_VOLUMES = "  volumeRetention: {whenScaled: Delete}\n";
const DRAIN = `{rules: [{path: "template.spec.containers[].image", strategy: PauseAndDrain}]}`;

const drained = (image: string) => database({ image, replicas: 2 }).replace(/rollout: .*/, `rollout: ${DRAIN}`);

const tried = (image: string) =>
  database({ image, replicas: 1, extra: HOOKS.membership }).replace(
    /rollout: .*/,
    "rollout: {assessSeconds: 1, rules: [{path: template, strategy: Progressive}]}",
  );

const PRODUCER = `apiVersion: apps/v1
kind: Deployment
metadata: {name: producer, annotations: {pawl.dev/depends-on: "db,consumer"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: producer}}
  template:
    metadata: {labels: {app: producer}}
    spec: {containers: [{name: producer, image: "producer:1"}]}
`;

const set = (fields = {}) => ({
  "set.json": JSON.stringify(statefulSetOf("db", { replicas: 3, volume: "1Gi", ...fields })),
});
const gate = (hooks = "") => ({
  "db.yaml": `apiVersion: pawl.dev/v1\nkind: Workload\nmetadata: {name: db}\nspec:\n  statefulSet: db\n${hooks}`,
});

/** A new image for three instances with no hooks. */
export const PLAIN_ROLLOUT: Story = { before: shop(), change: { "db.yaml": database({ image: "db:2" }) } };

/** `expected` is what a run with no fault must give, so that two equally wrong outcomes cannot pass. */
export const STORIES: Record<string, Story & { expected: object }> = {
  "a rollout": {
    before: shop({ extra: HOOKS.roles }),
    change: {
      "db.yaml": database({ image: "db:2", extra: HOOKS.roles }),
      "settings.yaml": configMap("settings", "two"),
    },
    expected: { podsDeleted: ["db-1-0", "db-0-0", "db-2-0"], claimsDeleted: [], mostDown: 1, members: { held: [] } },
  },
  "a decommission": {
    before: shop({ replicas: 4, extra: DELETE_VOLUMES + HOOKS.membership }),
    change: { "db.yaml": database({ replicas: 2, extra: DELETE_VOLUMES + HOOKS.membership }) },
    expected: {
      podsDeleted: ["db-3-0", "db-2-0"],
      claimsDeleted: ["data-db-3", "data-db-2"],
      members: { membership: ["remove db-3", "remove db-2"] },
    },
  },
  "a rebuild in place": {
    before: shop({ extra: HOOKS.membership }),
    change: { "rebuild.yaml": operation("rebuild", "type: RebuildInstance, instances: [db-1], inPlace: true") },
    expected: {
      podsDeleted: ["db-1-0"],
      claimsDeleted: ["data-db-1"],
      claimsCreated: ["data-db-1"],
      members: { membership: ["remove db-1", "add db-1"] },
      status: { operations: [{ name: "rebuild", phase: "Succeeded" }] },
    },
  },
  "a pause and drain": {
    before: {
      ...shop(),
      "db.yaml": drained("db:1"),
      "consumer.yaml": database({ name: "consumer", replicas: 1, extra: `  dependsOn: [db]\n${HOOKS.pause}` }),
      "producer.yaml": PRODUCER,
    },
    change: { "db.yaml": drained("db:2") },
    expected: {
      podsDeleted: ["producer", "producer", "db-1-0", "db-0-0"],
      podsCreated: ["db-1-0", "db-0-0", "producer", "producer"],
      claimsDeleted: [],
      mostDown: 1,
      members: {
        held: [],
        moments: ["pause consumer-0 with db-0-0=db:1 db-1-0=db:1", "resume consumer-0 with db-0-0=db:2 db-1-0=db:2"],
      },
    },
  },
  "the takeover of a StatefulSet": {
    before: set(),
    change: gate(HOOKS.roles),
    expected: { podsDeleted: [], podsCreated: [] },
  },
  "a StatefulSet's rollout": {
    before: { ...set(), ...gate(HOOKS.roles) },
    change: set({ image: "v2" }),
    expected: { podsDeleted: ["db-2", "db-1", "db-0"], mostDown: 1, members: { held: [] } },
  },
  "a StatefulSet's scale-in": {
    before: { ...set({ replicas: 4 }), ...gate(HOOKS.membership) },
    change: set({ replicas: 2 }),
    expected: {
      podsDeleted: ["db-3", "db-2"],
      claimsDeleted: [],
      members: { membership: ["remove db-3", "remove db-2"] },
    },
  },
  "the growth of a StatefulSet's claims": {
    before: { ...set(), ...gate() },
    change: set({ volume: "2Gi" }),
    expected: {
      podsDeleted: [],
      claimsDeleted: [],
      objects: {
        "statefulsets/db": {
          content: { replicas: 3, volumeClaimTemplates: [{ spec: { resources: { requests: { storage: "2Gi" } } } }] },
        },
      },
    },
  },
  "a Progressive trial": {
    before: { ...shop(), "db.yaml": tried("db:1") },
    change: { "db.yaml": tried("db:2") },
    expected: { podsCreated: ["db-1-0"], podsDeleted: ["db-0-0"], members: { membership: ["remove db-0"] } },
  },
  "a StatefulSet's reload": {
    before: {
      ...set({ replicas: 2, config: "settings" }),
      ...gate(`${HOOKS.reload}  rollout: {rules: [{path: config, strategy: Reload}]}\n`),
      "settings.yaml": configMap("settings", "one"),
    },
    change: { "settings.yaml": configMap("settings", "two") },
    expected: {
      podsDeleted: [],
      members: { moments: ["db-1", "db-0"].map((name) => `reload ${name} with db-0=db:v1 db-1=db:v1`) },
    },
  },
  "a Run": {
    before: shop({ replicas: 2 }),
    change: { "rotate.yaml": operation("rotate", `type: Run, instances: [db-0, db-1], ${ROTATE}`) },
    expected: {
      podsDeleted: [],
      members: { membership: ["rotate db-0", "rotate db-1"] },
      status: { operations: [{ name: "rotate", phase: "Succeeded" }] },
    },
  },
  "a Restart Operation": {
    before: shop(),
    change: { "restart.yaml": operation("restart", "type: Restart") },
    expected: {
      podsDeleted: ["db-2-0", "db-1-0", "db-0-0"],
      mostDown: 1,
      status: { operations: [{ name: "restart", phase: "Succeeded" }] },
    },
  },
};
