import { type Definitions, refTo } from "../../src/api/schema.ts";
import {
  choice,
  count,
  field,
  flag,
  LABEL_NAME,
  LABEL_VALUE,
  list,
  manifest,
  OBJECT_NAME,
  object,
  ref,
  replicas,
  set,
  TEXT,
} from "./fields.ts";

/** The fields that each type takes, beyond the common ones. */
export const OPERATION_TYPES: Readonly<Record<string, { fields: string[]; required?: string[] }>> = {
  Stop: { fields: [] },
  Start: { fields: [] },
  Restart: { fields: ["pool", "instances", "force"] },
  HorizontalScaling: { fields: ["pool", "replicas", "offline", "online", "fromBackup"] },
  VerticalScaling: { fields: ["pool", "container", "resources"], required: ["resources"] },
  VolumeExpansion: { fields: ["pool", "volume", "size"], required: ["size"] },
  RebuildInstance: {
    fields: ["instances", "inPlace", "lost", "targetNodeName", "fromBackup"],
    required: ["instances"],
  },
  Switchover: { fields: ["candidate"] },
  Run: { fields: ["instances", "role", "runOn", "exec", "http", "output", "until"] },
};

const common: Definitions = {
  workload: field("A Workload in the same namespace.", LABEL_NAME),
  type: choice("What to do.", Object.keys(OPERATION_TYPES)),
  after: set("Operations that must succeed first.", OBJECT_NAME),
  timeoutSeconds: count("It fails if it has not succeeded this long after it started.", 1),
  cancel: flag("Withdraws its effect. This is the only field that may change once it has started."),
};

const particular: Definitions = {
  pool: field("Left out, HorizontalScaling means the unnamed pool, and the other types every pool.", LABEL_NAME),
  instances: { ...set("The instances concerned. A Restart that leaves it out takes all.", LABEL_NAME), minItems: 1 },
  force: flag("Skips the queue, the gate and the disruption budget."),
  replicas: replicas("The pool's new size. Left out, it follows from `offline` and `online`."),
  offline: set("Instances to take offline.", LABEL_NAME),
  online: set("Offline instances to bring back.", LABEL_NAME),
  fromBackup: list("VolumeSnapshots to fill the new volumes from.", refTo("Backup")),
  container: field("May be left out where the template has one container.", LABEL_NAME),
  resources: ref("The requests and limits to set. Others stay.", "Resources"),
  volume: field("May be left out where the pool has one claim template.", LABEL_NAME),
  size: ref("The new size of each claim.", "resource.Quantity"),
  inPlace: flag("Keeps the name and **deletes the instance's volumes**. Otherwise a new instance replaces it."),
  lost: flag("The member is dead: `forceRemove` runs in place of `decommission`."),
  targetNodeName: field("The node for the rebuilt instance.", OBJECT_NAME),
  candidate: field("The instance to take over the last role. Left out, pawl picks one.", LABEL_NAME),
  role: field("In place of `instances`: those that hold this role.", LABEL_VALUE),
  runOn: choice("As in a hook.", ["Self", "Peer"]),
  exec: ref("As in a hook.", "Exec"),
  http: ref("As in a hook.", "Http"),
  output: field("As in a hook.", TEXT),
  until: ref("As in a hook. It makes the command safe to repeat after a crash.", "Probe"),
};

const byType = Object.entries(OPERATION_TYPES).map(([type, { fields, required }]) => {
  const foreign = Object.keys(particular).filter((name) => !fields.includes(name));
  return {
    if: { properties: { type: { const: type } }, required: ["type"] },
    // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword.
    then: { properties: Object.fromEntries(foreign.map((name) => [name, false])), required },
  };
});

const quantities = { type: "object", additionalProperties: refTo("resource.Quantity") };

export const OPERATION: Definitions = {
  Operation: manifest(
    "Operation",
    "A piece of day-two work on a Workload. It runs once.",
    field("An Operation is known by its name, so each needs a new one.", OBJECT_NAME),
  ),
  OperationSpec: {
    ...object("The `spec` of an Operation.", { ...common, ...particular }, ["workload", "type"]),
    allOf: byType,
  },
  Backup: object(
    "The source of one volume.",
    {
      volume: field("The name of a claim template.", LABEL_NAME),
      snapshot: field("A VolumeSnapshot in the same namespace.", OBJECT_NAME),
    },
    ["volume", "snapshot"],
  ),
  Resources: object("Quantities by resource name.", {
    requests: field("Such as `{cpu: 500m}`.", quantities),
    limits: field("Such as `{memory: 2Gi}`.", quantities),
  }),
};
