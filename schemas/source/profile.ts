import { type Definitions, refTo, type Schema } from "../../src/api/schema.ts";
import { choice, field, LABEL_NAME, LABEL_VALUE, list, manifest, object, ref, set, TEXT } from "./fields.ts";

const PARAMETER_VALUE: Schema = { type: ["string", "integer", "array"], items: TEXT };

export const PROFILE: Definitions = {
  Profile: manifest("Profile", "Roles, hooks and rules that Workloads share. With no namespace, it serves them all.", {
    ...LABEL_NAME,
    description: "What a Workload's `profile` names. It cannot be that of a shipped profile.",
  }),
  ProfileSpec: object("`$(with.NAME)` in a hook, a command or a rule's path stands for a parameter.", {
    description: field("One line for `pawl profile`.", TEXT),
    parameters: field("What a Workload may set, by name.", {
      type: "object",
      additionalProperties: refTo("Parameter"),
    }),
    commands: field(
      "What several hooks begin with, by name. A hook's first word `$(run.NAME)` stands for one, and its second word for any `$(script)` in that.",
      { type: "object", additionalProperties: { type: "array", items: TEXT, minItems: 1 } },
    ),
    onlyWith: field(
      'Hooks and `commands` that are left out unless one of these parameters is more than `""`, `0` or `[]`.',
      {
        type: "object",
        additionalProperties: { type: "array", items: TEXT, minItems: 1 },
      },
    ),
    roles: set("As in a Workload.", LABEL_VALUE),
    roleScope: choice("As in a Workload. A gated StatefulSet is one pool.", ["Workload", "Pool"], "Workload"),
    hooks: ref("As in a Workload.", "Hooks"),
    rollout: ref("Its rules.", "ProfileRollout"),
  }),
  Parameter: object(
    "A setting of a Profile.",
    {
      type: choice("A `list` is of strings, and stands for whole arguments of a command.", [
        "string",
        "integer",
        "list",
      ]),
      default: field("Left out, each Workload has to give a value.", PARAMETER_VALUE),
      find: list(
        "A command that `pawl adopt` runs in the container. It prints the value, or a list's items in lines.",
        TEXT,
      ),
      description: field("What it is for.", TEXT),
    },
    ["type"],
  ),
  ProfileRollout: object("The part of `rollout` that a Profile may have.", {
    rules: list("As in a Workload. One whose path has an empty parameter is left out.", refTo("Rule")),
  }),
  ProfileUse: {
    ...object(
      "A Workload's `profile`. A string is short for `{name: …}`.",
      {
        name: field("One that `pawl profile` lists, or a Profile of this repository.", LABEL_NAME),
        container: field("Where its commands run. Left out, the first container.", LABEL_NAME),
        with: field("Values for its parameters.", { type: "object", additionalProperties: PARAMETER_VALUE }),
        without: set("Hooks of the profile to leave out.", TEXT),
      },
      ["name"],
    ),
    type: ["string", "object"],
  },
};
