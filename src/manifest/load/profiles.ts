import type { Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { digest, own } from "../../api/json.ts";
import { type Profile, type ProfileUser, withProfile } from "../build/profile.ts";
import { checkHooks } from "../check/hooks.ts";
import { checkUse } from "../check/profile.ts";
import { checkReload, checkRules } from "../check/rules.ts";
import {
  declaredTwice,
  describePlace,
  hasErrors,
  quote,
  type Report,
  reporter,
  withoutRepeats,
} from "../findings/report.ts";
import { closest, suggestion } from "../findings/suggest.ts";
import type { Declarations } from "./declarations.ts";
import { SHIPPED } from "./shipped.ts";
import { remembered, type SourceOptions } from "./sources.ts";

/** A shipped profile is read like any file of a repository. */
export async function shippedProfile(name: string, options: SourceOptions): Promise<Profile | undefined> {
  const text = (await own(SHIPPED, name)?.())?.default;
  if (text === undefined) return undefined;
  const declare = async () =>
    (await import("./declare.ts")).declareFile(`profiles/${name}.yaml`, Buffer.from(text), options);
  const { profiles, diagnostics } = await remembered(`shipped ${digest(text, 40)}`, options, declare);
  if (!profiles[0]) throw new Error(`The shipped profile ${name} is invalid: ${diagnostics[0]?.message}`);
  return profiles[0];
}

/** All that a Workload of this namespace may name, or with none, that any may. The repository's own come first. */
export async function profilesFor(
  namespace: string | undefined,
  declared: readonly Profile[],
): Promise<readonly Profile[]> {
  const options = { namespace: "default", unknownFields: "error" } as const;
  const shipped = await Promise.all(Object.keys(SHIPPED).map((name) => shippedProfile(name, options)));
  const serving = declared.filter((one) => namespace === undefined || (one.namespace ?? namespace) === namespace);
  return [...serving, ...shipped.filter((one) => one !== undefined)];
}

/**
 * Completes the Workloads that name a profile. The result is never remembered, since it depends on two files. With
 * `partial`, some files could not be read.
 */
export async function resolveProfiles(
  all: readonly Declarations[],
  partial: boolean,
  options: SourceOptions,
): Promise<{ workloads: Workload[]; diagnostics: Diagnostic[] }> {
  const declared = all.flatMap((found) => found.profiles);
  const diagnostics = checkNames(declared);
  const shipped = new Map<string, Profile | undefined>();
  const workloads: Workload[] = [];
  for (const user of all.flatMap((found) => found.profileUsers)) {
    const { name } = user.use;
    if (!shipped.has(name)) shipped.set(name, await shippedProfile(name, options));
    const named = declared.filter((each) => each.name === name);
    const profile =
      shipped.get(name) ??
      named.find(({ namespace }) => namespace === user.workload.namespace) ??
      named.find(({ namespace }) => namespace === undefined);
    const found: Diagnostic[] = [];
    if (!profile && !partial) reportUnknown(user, declared, reporter(user.workload.origin, found));
    workloads.push(profile ? complete(user, profile, found) : user.workload);
    diagnostics.push(...withoutRepeats(found));
  }
  return { workloads, diagnostics };
}

function complete(user: ProfileUser, profile: Profile, diagnostics: Diagnostic[]): Workload {
  checkUse(user, profile, reporter(user.workload.origin, diagnostics));
  if (hasErrors(diagnostics)) return user.workload;
  const { workload, conduct } = withProfile(user, profile);
  const report = reporter(workload.origin, diagnostics);
  checkHooks(workload, conduct, report);
  // A profile offers its reload, and leaves the rule to the Workload.
  if (user.own.hooks?.reload) checkReload(workload, report);
  checkRules(workload, user.newFields, report);
  return workload;
}

function reportUnknown({ use: { name }, workload }: ProfileUser, declared: readonly Profile[], report: Report): void {
  const serving = declared.filter(({ namespace = workload.namespace }) => namespace === workload.namespace);
  const names = [...Object.keys(SHIPPED), ...serving.map((profile) => profile.name)];
  const elsewhere = declared.find((profile) => profile.name === name);
  const hint = elsewhere
    ? ` That at ${describePlace(elsewhere.origin)} serves only the namespace ${elsewhere.namespace}.`
    : suggestion(name, names) + (closest(name, names) ? "" : " A repository may declare its own, as kind: Profile.");
  report("/spec/profile/name", "UnknownProfile", `There is no profile ${quote(name)}.${hint}`);
}

function checkNames(declared: readonly Profile[]): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  for (const profile of declared) {
    const { name, namespace, origin } = profile;
    const report = reporter(origin, diagnostics);
    const first = declared.find((other) => other.name === name && other.namespace === namespace) ?? profile;
    if (own(SHIPPED, name)) {
      const message = `pawl ships a profile named ${name}. Rename this one, as in ${quote(`our-${name}`)}.`;
      report("/metadata/name", "NameCollision", message);
    } else if (first !== profile) {
      diagnostics.push(declaredTwice(`Profile ${name}`, first.origin, origin));
    }
  }
  return diagnostics;
}
