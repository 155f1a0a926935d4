import type { Switchover } from "../../api/record.ts";
import { runSwitchover } from "../effects/hooks.ts";
import { attemptAt } from "../facts/answers.ts";
import { isUp } from "../facts/condition.ts";
import { instanceNamed } from "../facts/facts.ts";
import { runningOperation } from "../facts/operations.ts";
import { freshRoles, leadersOf, reviewCandidate } from "../facts/roles.ts";
import { hindrance } from "../facts/waits.ts";
import { handOver } from "../operations/switchover.ts";
import type { Instance, OperationEntry } from "../record/draft.ts";
import type { Activity, Job } from "../schedule/activity.ts";

interface SwitchoverJob extends Job {
  readonly entry: OperationEntry;
  readonly task: Switchover;
  readonly candidate: Instance;
}

/** Runs the hook of a Switchover Operation. `followSwitchover` says what it waits for, and ends it. */
export const switchover: Activity<SwitchoverJob> = {
  lane: "disrupt",
  doing: hindrance("OperationRunning", "is handing its role over for an Operation"),

  due({ work }) {
    const entry = runningOperation(work.record, "Switchover");
    const [subject, candidate] = entry?.participants.map(({ name }) => instanceNamed(work, name)) ?? [];
    if (!entry?.switchover || !subject || !candidate) return [];
    // Once the hook has been tried, the role may move at any moment.
    const stage = attemptAt(work, "switchover", subject.name) ? "busy" : "begun";
    return [{ subject, stage, entry, task: entry.switchover, candidate }];
  },

  needs: () => [],

  step({ work }, { subject, entry, task, candidate }) {
    const { roles } = freshRoles(work, `Operation ${entry.name}`, true);
    if (!roles || !isUp(work, candidate) || !leadersOf(work, roles, subject).includes(subject)) return;
    const best = task.named ? candidate : reviewCandidate(work, subject, roles, candidate);
    if (best === candidate) runSwitchover(work, subject, task, entry.name);
    else handOver(work, entry, subject, best, false);
  },
};
