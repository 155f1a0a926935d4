export const isUp = (pod) => pod?.readySince !== undefined && !pod.terminating;

/** How a Workload's instances really stand: by the model's Pods and the scripted faults, and never by pawl's answers. */
export class Truth {
  constructor(simulation, declared, account) {
    const key = `default/${declared.name}`;
    Object.assign(this, { simulation, declared, account });
    this.parts = simulation.state.workloads[key];
    this.system = simulation.state.systems[key];
  }

  /** The other Workloads of its group that are meant to run. */
  get siblings() {
    const { name, rollout } = this.declared;
    return this.account.desired.workloads
      .filter((one) => rollout.group && one.rollout.group === rollout.group && one.name !== name && !one.stopped)
      .map((one) => new Truth(this.simulation, one, this.account));
  }

  /** The instances that have been started and are meant to stay. */
  get members() {
    const { instances = [] } = this.parts?.record ?? {};
    return instances.filter(({ state, revision }) => state === "active" && revision).map(({ name }) => name);
  }

  isCordoned(node) {
    return this.simulation.state.nodes.some(({ name, cordoned }) => cordoned && name === node);
  }

  isDraining(name) {
    return this.isCordoned(this.parts.pods[name]?.node);
  }

  isUp(name) {
    return isUp(this.parts.pods[name]);
  }

  fails(hook, subject) {
    const call = { hook, part: "hook", subject };
    return this.declared.hooks[hook] && this.simulation.hookFailure(this.parts, call) !== undefined;
  }

  whyUnavailable(name) {
    if (!this.isUp(name)) return "is down";
    if (this.parts.pods[name].readySince + this.declared.minReadySeconds * 1000 > this.simulation.state.now)
      return "has only just turned Ready";
    if (this.declared.hooks.afterJoin && this.account.unjoined.has(name)) return "has not joined";
    return this.fails("healthy", name) ? "is not healthy" : undefined;
  }

  /** It is down for want of a node, in one of the two ways that the manual excuses. */
  isStranded({ name, daemon, node: home, spread }) {
    if (this.isUp(name)) return false;
    const node = this.simulation.state.nodes?.find(({ name }) => name === home);
    if (daemon) return !node?.ready || node.cordoned;
    return !this.account.members.has(name) && !this.parts.pods[name]?.node && spread !== undefined;
  }

  leads(name) {
    return this.system.roles[name] === this.declared.roles.at(-1);
  }
}
