import type { Instance } from "../record/draft.ts";
import { isStaying } from "../record/life.ts";
import { attemptAt, freshAnswer, lastWords, type Pace } from "./answers.ts";
import { isAvailable, isUp } from "./condition.ts";
import { type Declared, type Facts, targetRevision } from "./facts.ts";
import { exposureOf } from "./room.ts";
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
  const waits: Waiting[] = [];
  const pace = urgent ? switchoverPace(facts) : undefined;
  const questions = facts.record.instances.map((instance) => {
    if (instance.membership !== "joined" || instance.exit?.lost || !isUp(facts, instance)) return undefined;
    const { result, obstacle, question } = freshAnswer(facts, "role", instance, { pace });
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

/** The roles are asked for as soon as the hook ends. Until then, slow questions would only hold up the election. */
function switchoverPace(facts: Facts): Pace {
  const attempts = facts.record.instances.flatMap(({ name }) => attemptAt(facts, "switchover", name) ?? []);
  return {
    everyMs: SWITCHOVER_POLL_MS,
    awaited: !attempts.some(({ running }) => running),
    changedAt: Math.max(0, ...attempts.map(({ result }) => result?.finishedAt ?? 0)),
  };
}

/** What instances have in common that share one holder of the last role. */
export function shardOf({ workload }: Declared, { pool }: Instance): string {
  return workload.roleScope === "Pool" ? pool : "";
}

/** The holders of the last role. With `near`, those of its shard, and the ones of its own pool first. */
export function leadersOf(facts: Facts, roles: Roles, near?: Instance): readonly Instance[] {
  const all = [...roles].filter(([, role]) => role === facts.workload.roles.at(-1)).map(([instance]) => instance);
  if (!near) return all;
  const shard = all.filter((one) => shardOf(facts, one) === shardOf(facts, near));
  return shard.sort((a, b) => Number(b.pool === near.pool) - Number(a.pool === near.pool));
}

export function rankOf({ workload }: Facts, roles: Roles, instance: Instance): number {
  return workload.roles.indexOf(roles.get(instance) ?? "");
}

/** Those that stay and may hold the leader's role. A pool with a leader of its own is another shard, whatever `roleScope` says. */
export function heirsOf(facts: Facts, leader: Instance, roles: Roles): readonly Instance[] {
  const leaders = leadersOf(facts, roles);
  const fits = (one: Instance): boolean =>
    shardOf(facts, one) === shardOf(facts, leader) &&
    !leaders.some((other) => (one.pool === leader.pool ? other === one : other.pool === one.pool));
  return facts.record.instances.filter((one) => one !== leader && isStaying(one) && fits(one));
}

/**
 * The best successor of a leader, among those that are available: of its own pool, then closest to the last role, then
 * on a node that is not about to be drained, and then not due for a restart.
 */
export function chooseCandidate(facts: Facts, leader: Instance, roles: Roles): Instance | undefined {
  const near = (one: Instance): number => Number(one.pool === leader.pool);
  const open = (one: Instance): number => -exposureOf(facts, one);
  const settled = (one: Instance): number =>
    Number(one.revision === targetRevision(facts, one) && !one.stale && !one.trial);
  return heirsOf(facts, leader, roles)
    .filter((one) => isAvailable(facts, one))
    .sort(
      (a, b) =>
        near(b) - near(a) ||
        rankOf(facts, roles, b) - rankOf(facts, roles, a) ||
        open(b) - open(a) ||
        settled(b) - settled(a),
    )[0];
}

/** The chosen one stays, unless the hook has failed and another's role has become nearer. The system may take no other. */
export function reviewCandidate(facts: Facts, leader: Instance, roles: Roles, chosen: Instance): Instance {
  const attempt = attemptAt(facts, "switchover", leader.name);
  const best = attempt?.result?.ok === false && !attempt.running ? chooseCandidate(facts, leader, roles) : undefined;
  return best && rankOf(facts, roles, best) > rankOf(facts, roles, chosen) ? best : chosen;
}
