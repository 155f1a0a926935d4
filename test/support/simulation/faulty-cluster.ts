const FAILED = { status: "failed", output: "connection reset", unheard: true };

/** The outcome of a hook, or of its `until` alone, that a scenario has made `unreachable`. */
export function unreached({ unreachable }, { call }) {
  const names = call ? [call.hook, `${call.hook}.${call.part}`] : [];
  return names.some((name) => unreachable.has(`${name} ${call.subject}`)) ? FAILED : undefined;
}

/**
 * One process's connection to the model. `faults` gives the odds of each fault at each call: `kill` after a write,
 * a write that `fails`, one that `lands` and reports failure, and a `stale` read.
 */
export function connect(simulation) {
  const { cluster, invariants } = simulation;
  // The writes to budgets have dice of their own, so that they change no other write's luck.
  const happens = (fault, change) =>
    simulation.faults?.[fault] > 0 &&
    (change?.type === "MarkBudget" ? simulation.budgetDice : simulation.dice).chance(simulation.faults[fault]);
  let lastView = null;
  const connection = {
    dead: false,
    now: () => cluster.now(),
    waitForChange: (until, signal) => cluster.waitForChange(until, signal),
    async observe(desired) {
      // A read may lag behind the world, but never behind a write that was reported as done.
      connection.lagged = lastView !== null && happens("stale");
      if (!connection.lagged) lastView = await cluster.observe(desired);
      connection.view = lastView;
      invariants.observed(lastView, cluster.state);
      return lastView;
    },
    async perform(change) {
      if (connection.dead || happens("fails", change) || unreached(simulation, change)) return FAILED;
      const refusal = change.type === "CheckPod" && simulation.refusalOf(change.blueprint);
      if (refusal) return { status: "refused", output: simulation.surprises.unlessKnown("admission", refusal) };
      invariants.view = connection.view;
      const effects = simulation.gated.effectsOf(change);
      for (const effect of effects) invariants.before(effect, cluster.state);
      const pods = { ...(change.workload && cluster.state.workloads[`default/${change.workload.name}`]?.pods) };
      const performing = cluster.perform(simulation.admit(change));
      const isWrite =
        change.type !== "CheckPod" && !["role", "memberId", "healthy", "clusterHealthy"].includes(change.call?.hook);
      if (isWrite) simulation.writes++;

      if (isWrite && happens("kill", change)) connection.dead = true;
      const outcome = await performing;
      if (isWrite && outcome.status === "done" && !["MarkBudget", "WriteRecord"].includes(change.type))
        simulation.deeds++;
      simulation.drains.heard(change, outcome);
      for (const effect of effects) invariants.after(effect, outcome, cluster.state, pods[effect.instance]);
      if (outcome.status === "done") simulation.gated.performed(change, effects);
      if (outcome.status === "done" && change.workload?.name === "db") simulation.commands.after(change);
      if (connection.dead || happens("lands", change)) return FAILED;
      if (isWrite) lastView = null;
      return outcome;
    },
  };
  return connection;
}
