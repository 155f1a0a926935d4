import { Truth } from "./truth.ts";
import { Violation } from "./violation.ts";

/**
 * Judges the evictions of a drain. No budget can follow a fault that nobody has asked about yet, so a member's health
 * is the last answer that its present Pod gave.
 */
export class DrainRules {
  /** The Pods whose last `healthy` passed. */
  passed = new Set();
  /** The node that each was refused on. A drain goes on asking by name, wherever the successor runs. */
  refused = new Map();

  constructor(simulation) {
    this.simulation = simulation;
  }

  heard({ call, workload }, outcome) {
    const uid = call?.hook === "healthy" && this.simulation.podOf(workload, call.subject)?.uid;
    if (uid) this.passed[outcome.status === "done" ? "add" : "delete"](uid);
  }

  /** Whoever lifts a cordon has ended that node's drain. */
  callOff(node) {
    this.refused = new Map([...this.refused].filter(([, on]) => on !== node));
  }

  /** The Pods on cordoned nodes that have not been told to go, and those that a drain still asks for. */
  get waiting() {
    const { simulation } = this;
    return simulation.invariants.desired.workloads.flatMap((declared) => {
      const truth = new Truth(simulation, declared, simulation.invariants);
      const isWanted = (name) => truth.isDraining(name) || truth.isCordoned(this.refused.get(name));
      const live = Object.keys(truth.parts.pods).filter((name) => !truth.parts.pods[name].terminating);
      return live
        .filter(isWanted)
        .sort()
        .map((name) => ({ truth, name }));
    });
  }

  /** Asks once for each of them, as `kubectl drain` does every five seconds. Returns those that went. */
  async attempt({ diagnostics }) {
    const [gone, { waiting, refused }] = [[], this];
    this.refused = new Map();
    for (const { truth, name } of waiting) {
      const objection = this.#objection(truth, name, diagnostics);
      const change = { type: "EvictPod", workload: truth.parts, instance: name, uid: truth.parts.pods[name].uid };
      if ((await this.simulation.cluster.perform(change)).status !== "done") {
        this.refused.set(name, truth.isDraining(name) ? truth.parts.pods[name].node : refused.get(name));
        continue;
      }
      if (objection) throw new Violation("the budget", `a drain took ${name} ${objection}`);
      gone.push(name);
    }
    return gone;
  }

  #isAvailable(truth, name) {
    return truth.isUp(name) && (!truth.declared.hooks.healthy || this.passed.has(truth.parts.pods[name].uid));
  }

  #objection(truth, name, diagnostics) {
    if (!this.#isAvailable(truth, name)) return undefined;
    for (const other of [truth, ...truth.siblings]) {
      const missing = other.members.find((one) => !this.#isAvailable(other, one));
      if (missing) return `while ${missing} was away`;
    }
    const isKnownToLead = truth.leads(name) && truth.parts.pods[name].role === truth.declared.roles.at(-1);
    const hasWarned = diagnostics.some(({ code }) => code === "DrainUnprotected");
    const heir = truth.members.find((one) => !truth.isDraining(one) && !truth.parts.record.wanted?.[one]);
    return truth.declared.drains && isKnownToLead && heir && !hasWarned && `as leader, and ${heir} could take over`;
  }
}
