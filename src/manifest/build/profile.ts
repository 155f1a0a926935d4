import type { Workload } from "../../api/desired.ts";
import { type Origin, placeOf } from "../../api/diagnostic.ts";
import type * as Written from "../../api/generated/profile.ts";
import type { ProfileUse } from "../../api/generated/workload.ts";
import { fillHook, fillRules, type Values } from "./parameters.ts";
import { applies, withShared } from "./shared-commands.ts";
import { type Conduct, toConduct } from "./workload.ts";

export interface Profile {
  readonly name: string;
  /** Absent if it serves every namespace. */
  readonly namespace?: string;
  readonly origin: Origin;
  readonly spec: Written.ProfileSpec;
}

/** A Workload that names a profile. That may be in another file, so it is completed once all have been read. */
export interface ProfileUser {
  readonly workload: Workload;
  readonly use: Exclude<ProfileUse, string>;
  /** What the Workload says itself. */
  readonly own: Conduct;
  /** The fields of its templates that the schemas lack. */
  readonly newFields: readonly string[];
}

export function toProfile({ metadata: { name, namespace }, spec }: Written.Profile, origin: Origin): Profile {
  return { name, ...(namespace !== undefined && { namespace }), origin, spec };
}

export function parametersOf({ parameters = {} }: Written.ProfileSpec): [string, Written.Parameter][] {
  return Object.entries(parameters).flatMap(([name, parameter]) => (parameter ? [[name, parameter]] : []));
}

/** What a profile gives a Workload with these values. */
export function conductOf(spec: Written.ProfileSpec, values: Values, container?: string): Conduct {
  const hooks = Object.entries(spec.hooks ?? {})
    .filter(([name]) => applies(spec, name, values))
    .map(([name, hook]) => [name, fillHook(withShared(hook, spec, values), values, container)]);
  return {
    roles: spec.roles,
    roleScope: spec.roleScope,
    hooks: Object.fromEntries(hooks),
    rollout: { rules: fillRules(spec.rollout?.rules ?? [], values) },
  };
}

/** The Workload with its profile beneath its own fields, and that sum as it would have been written. */
export function withProfile(user: ProfileUser, { spec }: Profile): { workload: Workload; conduct: Conduct } {
  const { workload, use, own } = user;
  const defaults = Object.fromEntries(parametersOf(spec).map(([name, parameter]) => [name, parameter.default ?? ""]));
  const given = conductOf(spec, { ...defaults, ...use.with }, use.container);
  const hooks = Object.entries(given.hooks ?? {}).filter(
    ([name]) => !use.without?.includes(name) && !(name in workload.hooks),
  );
  const ownRules = own.rollout?.rules ?? [];
  const rules = (given.rollout?.rules ?? []).filter(({ path }) => !ownRules.some((rule) => rule.path === path));
  const conduct: Conduct = {
    roles: own.roles ?? (use.without?.includes("role") && !own.hooks?.role ? [] : given.roles),
    roleScope: own.roleScope ?? (workload.statefulSet === undefined ? given.roleScope : undefined),
    hooks: { ...Object.fromEntries(hooks), ...own.hooks },
    rollout: { rules: [...ownRules, ...rules] },
  };

  // What is said of an inherited field points at the line that brought it.
  const at = (pointer: string) => placeOf(workload.origin, `/spec/profile${pointer}`);
  const inherited = [
    ...hooks.flatMap(([name]) => [
      [`/spec/hooks/${name}`, at("")],
      ...["", "/until"].map((part) => [`/spec/hooks/${name}${part}/exec/container`, at("/container")]),
    ]),
    ...rules.map((_, index) => [`/spec/rollout/rules/${ownRules.length + index}`, at("/with")]),
  ];
  const origin = { ...workload.origin, fields: { ...workload.origin.fields, ...Object.fromEntries(inherited) } };
  const { rules: allRules, ...rest } = toConduct(conduct);
  return { workload: { ...workload, ...rest, rollout: { ...workload.rollout, rules: allRules }, origin }, conduct };
}
