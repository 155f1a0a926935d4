import { HEALTH_INTERVAL_SECONDS, ROLE_INTERVAL_SECONDS } from "../../src/api/desired.ts";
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
  object,
  ref,
  replicas,
  STRING_MAP,
  set,
  TEXT,
} from "./fields.ts";

const WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const timeOfDay = (pattern: string) => ({
  ...TEXT,
  pattern: `^${pattern}$`,
  patternErrorMessage: 'a time such as "02:00" or "23:30"',
});

const RETENTION = ["Retain", "Delete"];

const probe: Definitions = {
  runOn: choice(
    "`Self` is the instance concerned, `Peer` another Ready member. The default is `Self`; `join` and `forceRemove` always run on a peer, and an `until` runs where its hook does.",
    ["Self", "Peer"],
  ),
  exec: ref("Runs a command. Give this or `http`.", "Exec"),
  http: ref("Sends a request. Give this or `exec`.", "Http"),
  label: field("For `role` only, in place of those: reads this label of the Pod.", { ...TEXT, minLength: 1 }),
  timeoutSeconds: count(
    "How long one attempt may take. A hook that changes something is then overdue, and is still awaited.",
    1,
    30,
  ),
  output: field(
    "A JavaScript regular expression that the output must match. `^` and `$` match at each line, and a `$(PAWL_…)` variable matches its value.",
    TEXT,
  ),
  values: field("Maps the first group of `output`, or else the whole output, to the hook's value.", STRING_MAP),
};

export const WORKLOAD: Definitions = {
  Workload: manifest("Workload", "A stateful system whose instances pawl changes one safe step at a time.", {
    ...LABEL_NAME,
    description: "Instances are named after it. An instance's name has at most 52 characters.",
    pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$",
    patternErrorMessage: "lower-case letters, digits and inner hyphens, starting with a letter",
  }),
  WorkloadSpec: object("The `spec` of a Workload.", {
    statefulSet: {
      ...LABEL_NAME,
      description:
        "Gates this StatefulSet where it stands, in place of `template`, `replicas`, `pools`, `placement` and `volumeClaimTemplates`.",
    },
    replicas: replicas("Instances in the unnamed pool. The default is 1, or 0 when there are `pools`."),
    instanceManagementPolicy: choice(
      "Whether instances are created and removed in order or together. Restarts go one at a time under both.",
      ["OrderedReady", "Parallel"],
      "OrderedReady",
    ),
    minReadySeconds: count("How long a Pod must have been Ready to count as available.", 0, 0),
    stopped: flag("Takes every Pod down, keeping identities and volumes."),
    template: ref("The Pod of each instance.", "core.v1.PodTemplateSpec"),
    volumeClaimTemplates: list(
      "Each instance gets a claim `<template>-<instance>` from each.",
      refTo("core.v1.PersistentVolumeClaim"),
    ),
    volumeRetention: ref("What happens to claims that are no longer used.", "VolumeRetention"),
    disruptionBudget: flag("Keeps a PodDisruptionBudget that lets one member be down.", true),
    drains: choice(
      "With `HandOver`, the daemon moves the last role off a node before a drain can evict its holder.",
      ["Budget", "HandOver"],
      "Budget",
    ),
    naming: choice("`Flat` gives `db-3`, `PerPool` gives `db-hot-0`. Fixed once created.", ["Flat", "PerPool"], "Flat"),
    offlineInstances: set(
      "Instances that are decommissioned but keep their names and volumes. They do not count towards `replicas`.",
      LABEL_NAME,
    ),
    pools: list("Groups of instances with settings of their own.", refTo("Pool")),
    placement: ref("Where instances run.", "Placement"),
    profile: ref("Supplies `roles`, `roleScope`, hooks and rules for a system. This Workload's own win.", "ProfileUse"),
    roles: set("The values of the `role` hook, in the order in which their holders are updated.", LABEL_VALUE),
    roleScope: choice(
      "`Pool` makes each pool a shard, with its own holder of the last role, who hands over only inside it.",
      ["Workload", "Pool"],
      "Workload",
    ),
    roleIntervalSeconds: count("How often the daemon asks for roles at rest.", 1, ROLE_INTERVAL_SECONDS),
    healthIntervalSeconds: count(
      `How often the daemon asks \`healthy\` and \`clusterHealthy\` at rest. Left out, it is ${HEALTH_INTERVAL_SECONDS}, or more for slow hooks.`,
      1,
    ),
    peerFormat: field("One entry of `PAWL_PEERS`. Entries are joined by commas.", {
      type: "string",
      minLength: 1,
      default: "$(PAWL_INSTANCE)",
    }),
    dependsOn: set("Workloads, as `name` or `namespace/name`, whose PauseAndDrain upgrades pause this one.", {
      type: "string",
      pattern: "^([-a-z0-9]+/)?[-a-z0-9]+$",
      patternErrorMessage: "name or namespace/name",
    }),
    allowDataLoss: flag("Exempts this Workload from being paused and drained for those that it depends on."),
    rollout: ref("How changes reach running instances.", "Rollout"),
    hooks: ref("How pawl talks to the system inside the Pods.", "Hooks"),
  }),
  VolumeRetention: object("A claim is deleted only where this says `Delete`.", {
    whenScaled: choice("For an instance that is removed.", RETENTION, "Retain"),
    whenDeleted: choice("For all instances, when the Workload's manifest is removed.", RETENTION, "Retain"),
  }),
  Pool: object(
    "A group of instances.",
    {
      name: field("The value of the `pawl.dev/pool` label.", LABEL_NAME),
      replicas: replicas("Instances in this pool; under Daemon placement, on each node.", 1),
      ordinals: list('The ordinals that it may use, such as `["10-19", 25]`. Left out, any that no other pool lists.', {
        type: ["integer", "string"],
        minimum: 0,
        maximum: 999_999_999,
        pattern: "^\\d{1,9}(-\\d{1,9})?$",
        patternErrorMessage: 'an ordinal or a range such as "10-19"',
      }),
      template: ref(
        "A strategic merge over `spec.template`. `null` removes a field, `$patch: delete` an item, and an item that is only `$patch: replace` drops the inherited list.",
        "core.v1.PodTemplateSpec",
      ),
      volumeClaimTemplates: list(
        "Merged by name over `spec.volumeClaimTemplates`.",
        refTo("core.v1.PersistentVolumeClaim"),
      ),
      placement: ref("Replaces `spec.placement`.", "Placement"),
    },
    ["name"],
  ),
  Placement: object("Where a pool's instances run.", {
    mode: choice(
      "`Spread` divides `replicas` among the spreads by weight. `Daemon` puts `replicas` on each matching node.",
      ["Spread", "Daemon"],
      "Spread",
    ),
    onePerNode: flag("Allows one instance of the pool on a node."),
    spreads: list("Sets of nodes. With none, every node will do.", refTo("Spread")),
  }),
  Spread: object(
    "A set of nodes.",
    {
      name: field("The value of the `pawl.dev/spread` label.", LABEL_NAME),
      nodeSelector: field("The labels that its nodes have.", STRING_MAP),
      weight: count("Its share of the pool. Daemon placement ignores it.", 0, 100),
    },
    ["name"],
  ),
  Rollout: object("How changes reach running instances.", {
    paused: flag("Moves no further instance to a new revision."),
    canary: count("At most this many instances move to the new revision. Left out, all do.", 0),
    windows: {
      ...list("Outside these, a rollout disturbs no instance that is up. Left out, any time will do.", refTo("Window")),
      minItems: 1,
    },
    group: field(
      "Workloads of one namespace with the same group share a gate. Left out, the StatefulSet's labels decide.",
      LABEL_NAME,
    ),
    progressDeadlineSeconds: count("With no progress for this long, the Workload is Stalled.", 1, 600),
    assessSeconds: count("How long a Progressive trial must stay available.", 0, 60),
    promote: field("A revision to accept without assessment.", { ...TEXT, pattern: "^[0-9a-f]{10}$" }),
    rules: list("Each changed field gets the strategy of its most specific rule.", refTo("Rule")),
  }),
  Window: object(
    "A time of the week, by the wall clock of its zone.",
    {
      days: { ...set("The days on which it opens. Left out, every day.", { type: "string", enum: WEEK }), minItems: 1 },
      from: field('When it opens, as `"02:00"`.', timeOfDay("([01]\\d|2[0-3]):[0-5]\\d")),
      to: field(
        "When it closes. A time before `from` is on the next day.",
        timeOfDay("(([01]\\d|2[0-3]):[0-5]\\d|24:00)"),
      ),
      timeZone: field("An IANA name, such as `Europe/Berlin` or `UTC`.", TEXT),
    },
    ["from", "to", "timeZone"],
  ),
  Rule: object(
    "Picks a strategy for a field.",
    {
      path: field(
        "Starts at `template`, `volumeClaimTemplates` or `config`. `[]` is every item and `[name]` one, as in `template.spec.containers[db].image` or `config[settings]`.",
        TEXT,
      ),
      strategy: choice("How a change of it is made.", ["Direct", "Reload", "Rolling", "Progressive", "PauseAndDrain"]),
      includeSubfields: flag("If false, a map counts only when it appears or disappears.", true),
    },
    ["path", "strategy"],
  ),
  Hooks: object("A hook succeeds with exit code 0 or a 2xx status, and is otherwise retried.", {
    role: ref("Its value, one of `roles`, becomes the `pawl.dev/role` label.", "Probe"),
    memberId: ref("Its value is the system's own name for the instance.", "Probe"),
    healthy: ref("Passes when this instance has caught up.", "Probe"),
    clusterHealthy: ref("Passes when the whole can spare an instance.", "Probe"),
    join: ref("Announces a new member, before its Pod starts.", "Hook"),
    afterJoin: ref("Runs once a new member's Pod does.", "Hook"),
    decommission: ref("Makes a member leave, before its Pod goes.", "Hook"),
    recommission: ref("Calls a decommission off.", "Hook"),
    forceRemove: ref("Removes a member that an Operation declares `lost`.", "Hook"),
    switchover: ref("Moves the last of `roles` to `$(PAWL_CANDIDATE)`.", "Hook"),
    beforeRollout: ref("Completes once for each new revision, before any restart.", "Hook"),
    beforeRestart: ref("Runs before each restart.", "Hook"),
    afterRestart: ref("Runs after each restart.", "Hook"),
    reload: ref("Makes the process read its files again.", "Hook"),
    pause: ref("Stops taking work, and completes once drained.", "Hook"),
    resume: ref("Undoes `pause`.", "Hook"),
  }),
  Probe: object("A question to an instance. It should change nothing.", {
    ...probe,
    whileUnready: flag(
      "For `healthy` only: also asks a Pod that runs but is not Ready, so that the status can say why.",
    ),
  }),
  Hook: object("A request to an instance. After a crash it may run again.", {
    ...probe,
    until: ref("If given, this alone decides when the hook is complete.", "Probe"),
    choosesSuccessor: flag("For `switchover` only: the system decides who takes over, so any new holder is a success."),
  }),
  Exec: object(
    "A command in a container, with no shell.",
    {
      container: field("Left out, the first container.", LABEL_NAME),
      command: { ...list("The program and its arguments. `$(PAWL_…)` variables are expanded.", TEXT), minItems: 1 },
    },
    ["command"],
  ),
  Http: object(
    "A request through the API server's Pod proxy.",
    {
      port: field("A number, or the name of a container's port.", {
        type: ["integer", "string"],
        minimum: 1,
        maximum: 65_535,
      }),
      path: field("With the query, if any. `$(PAWL_…)` variables are expanded.", {
        type: "string",
        pattern: "^/",
        patternErrorMessage: "a path that starts with /",
        default: "/",
      }),
      method: choice("The HTTP method.", ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], "GET"),
      scheme: choice("What the port speaks.", ["HTTP", "HTTPS"], "HTTP"),
      headers: field("Request headers. The proxy passes on no `Authorization`.", STRING_MAP),
      body: field("The request's body. `$(PAWL_…)` variables are expanded.", TEXT),
    },
    ["port"],
  ),
};
