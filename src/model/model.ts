import type { Change } from "../api/action.ts";
import type { Outcome } from "../api/cluster.ts";
import type { Desired } from "../api/desired.ts";
import { isObjectChange, type ObjectChange } from "../api/objects.ts";
import type { ClusterView } from "../api/observed.ts";
import { performObjectChanges } from "./objects.ts";
import { performWrite } from "./perform.ts";
import { type Behaviour, type ModelState, newUid, viewOf } from "./state.ts";
import { findStatefulSet, followObject, withoutUngated } from "./stateful-set.ts";
import { declareRoles, runHook } from "./system.ts";
import { tick } from "./tick.ts";

/** A cluster as data. It is deterministic, does no I/O, and has a clock of its own. */
export class Model {
  readonly state: ModelState;
  private readonly behaviour: Behaviour;

  constructor(
    state: ModelState,
    behaviour: Behaviour,
    private readonly source: string,
  ) {
    this.state = state;
    this.behaviour = behaviour;
  }

  observe(desired: Desired): ClusterView {
    for (const workload of desired.workloads) {
      declareRoles(this.state, workload);
      findStatefulSet(this.state, workload);
    }
    return withoutUngated(viewOf(this.state), desired);
  }

  /** Each call takes a millisecond, so that what comes after a change also has a later time. */
  perform(changes: readonly Change[]): readonly Outcome[] {
    const { state } = this;
    state.now += 1;
    const plain = changes.filter((change): change is ObjectChange => isObjectChange(change));
    const applied = plain.length > 0 ? performObjectChanges(state.objects, plain, () => newUid(state)) : undefined;
    const before = state.objects;
    if (applied) state.objects = applied.objects;
    for (const change of plain) followObject(state, change, before);
    const outcomes = (applied?.outcomes ?? []).values();
    return changes.map((change): Outcome => {
      if (isObjectChange(change)) return outcomes.next().value ?? { status: "failed", output: "it was not performed" };
      return change.type === "RunHook"
        ? runHook(state, this.behaviour, change.workload, change.call)
        : performWrite(state, change, this.source);
    });
  }

  tick(): boolean {
    return tick(this.state, this.behaviour);
  }
}
