import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { freshAnswers, lastWords } from "./answers.ts";
import { type Facts, targetRevision } from "./facts.ts";
import { isAvailable, isUp } from "./health.ts";
import type { Remarks, Waiting } from "./waits.ts";

const SWITCHOVER_POLL_MS = 500;

export type Roles = ReadonlyMap<Instance, string>;

/**
 * The present role of every member that is up. There are no `roles` while one is not known, since any could be the
 * leader. `waiting` names what waits for them.
 */
export function freshRoles(facts: Facts, waiting: string, urgent = false): { readonly roles?: Roles } & Remarks {
  const roles = new Map<Instance, string>();
  if (!facts.workload.hooks.role) return { roles };
  const answer = freshAnswers(facts, "role", urgent ? SWITCHOVER_POLL_MS : undefined);
  const waits: Waiting[] = [];
  const questions = facts.record.instances.map((instance) => {
    if (instance.membership !== "joined" || instance.exit?.lost || !isUp(facts, instance)) return undefined;
    const { result, obstacle, question } = answer(instance);
    const role = facts.workload.roles.find((one) => result?.ok && one === result.value);
    const why = result?.ok ? `"${result.value}" is none of the roles` : result ? lastWords(result) : obstacle;
    const message = `${waiting} waits: the ${why ? `role of ${instance.name} is not known (${why})` : "roles are being checked"}`;
    if (role !== undefined) roles.set(instance, role);
    else
      waits.push(
        why ? { kind: "progress", code: "RoleUnknown", message } : { kind: "asking", code: "Asking", message },
      );
    return question;
  });
  return { roles: waits.length === 0 ? roles : undefined, waits, questions };
}

export function leadersOf({ workload }: Facts, roles: Roles): readonly Instance[] {
  return [...roles].filter(([, role]) => role === workload.roles.at(-1)).map(([instance]) => instance);
}

export function rankOf({ workload }: Facts, roles: Roles, instance: Instance): number {
  return workload.roles.indexOf(roles.get(instance) ?? "");
}

/** The best heir: one that stays and is available, is closest to the last role, and is not due for a restart. */
export function chooseCandidate(facts: Facts, leader: Instance, roles: Roles): Instance | undefined {
  const leaders = leadersOf(facts, roles);
  const settled = (one: Instance): number =>
    Number(one.revision === targetRevision(facts, one) && !one.stale && !one.trial);
  return facts.record.instances
    .filter((one) => one !== leader && !leaders.includes(one) && isStaying(one) && isAvailable(facts, one))
    .sort((a, b) => rankOf(facts, roles, b) - rankOf(facts, roles, a) || settled(b) - settled(a))[0];
}
