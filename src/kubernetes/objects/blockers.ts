import { objectsAt, stringAt } from "../../api/json.ts";
import type { Reply } from "../wire/client.ts";
import type { Leftover, Merged } from "./merge.ts";

/** Dry runs spent on one object. */
const TRIALS = 24;

/** The fields that a refusal names, as steps. A custom resource's `oneOf` names none. */
function causesOf({ body }: Reply): readonly (readonly string[])[] {
  return objectsAt(body, "details", "causes").map((cause) => {
    const field = stringAt(cause, "field") ?? "";
    return field === "" || field === "<nil>" ? ["spec"] : field.split(/[.[\]]+/).filter(Boolean);
  });
}

function sharedSteps(left: readonly string[], right: readonly string[]): number {
  const index = left.findIndex((step, at) => step !== right[at]);
  return index < 0 ? left.length : index;
}

/** The leftovers at, beside, under or just above a refused field, the nearest first. */
function suspects(cause: readonly string[], leftovers: readonly Leftover[]): readonly Leftover[] {
  const distance = ({ path }: Leftover) => {
    const shared = sharedSteps(path, cause);
    return shared === path.length ? 0 : path.length + cause.length - 2 * shared;
  };
  const near = (each: Leftover) => distance(each) <= 3 && sharedSteps(each.path, cause) > 0;
  return leftovers.filter(near).sort((left, right) => distance(left) - distance(right));
}

/**
 * An apply cannot remove a default or another manager's field, so a switch between alternatives leaves both in place
 * and is refused. The server says which field it objects to, but not why in any form that a program can read. So this
 * tries the object without each leftover near that field, and keeps dropped only those whose absence ends an objection.
 * Undefined if no such choice is accepted.
 */
export async function withoutBlockers(
  refusal: Reply,
  first: ReadonlySet<string>,
  without: (dropped: ReadonlySet<string>) => Merged,
  trial: (candidate: Merged) => Promise<Reply>,
): Promise<ReadonlySet<string> | undefined> {
  let [dropped, reply, trials] = [first, refusal, 0];
  while (!reply.ok) {
    const [causes, before] = [causesOf(reply), dropped];
    const { leftovers } = without(dropped);
    for (const { id } of new Set(causes.flatMap((cause) => suspects(cause, leftovers)))) {
      if (++trials > TRIALS) return undefined;
      const fewer = new Set(dropped).add(id);
      const answer = await trial(without(fewer));
      if (!answer.ok && (answer.status !== 422 || causesOf(answer).length >= causes.length)) continue;
      [dropped, reply] = [fewer, answer];
      break;
    }
    if (dropped === before) return undefined;
  }
  return dropped;
}
