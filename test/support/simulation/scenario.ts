import { parse } from "yaml";
import { HELD } from "../../../src/api/stateful-set.ts";
import { EVENTS } from "./events.ts";
import { checkForecast } from "./promise.ts";
import { merge } from "./repository.ts";
import { Simulation } from "./simulation.ts";
import { Stepper } from "./stepper.ts";
import { diagnosticLine, standingLines, stepLines } from "./transcript.ts";
import { Violation } from "./violation.ts";

/** `> verb words {value}`, which may go on in lines that begin with `>  `. */
function parseCommand(text) {
  const start = text.indexOf("{");
  const [verb, ...words] = (start < 0 ? text : text.slice(0, start)).trim().split(/\s+/);
  return { verb, words, value: start < 0 ? undefined : parseValue(text.slice(start)) };
}

/** Seeded stories write JSON, which is far quicker to read as such. */
function parseValue(text) {
  return text.startsWith('{"') ? JSON.parse(text) : parse(text);
}

/** Plays commands, and tells what each led to. */
export class Player {
  simulation = new Simulation();
  told = new Set();

  get hasWorkload() {
    return !this.invalid && this.simulation.documents.db !== undefined;
  }

  async play(text) {
    const { simulation } = this;
    const { verb, words, value } = parseCommand(text);
    const seconds = words[0] === "for" ? Number.parseInt(words[1], 10) : undefined;
    if (verb === "stepwise") this.stepper = new Stepper(simulation);
    if (this.stepper?.[verb]) return this.step(verb, words);
    if (verb === "run") return this.run(seconds);
    if (verb === "converges") return this.converges();
    if (verb === "drain") return this.drain();
    if (verb === "drained") return this.drained();
    if (verb === "show") return this.show(words[0]);
    if (!["given", "commit", "push", "revert"].includes(verb)) {
      const said = await EVENTS[verb](simulation, words, value);
      simulation.gated.watch(verb);
      if (!["faults", "policy", "hurry"].includes(verb) && !this.stepper) simulation.settles();
      return said ? [said] : [];
    }
    const errors = await simulation.commit(
      verb === "revert" ? (simulation.history.at(-2) ?? {}) : merge(simulation.documents, value),
    );
    this.invalid = errors.length > 0;
    if (verb === "push") return errors.map(diagnosticLine);
    const lines = await this.run(seconds);
    return [
      ...errors.map(diagnosticLine),
      ...(verb === "given" ? lines.filter((line) => /^(=|error| )/.test(line)) : lines),
    ];
  }

  async step(verb, words) {
    const { simulation, stepper } = this;
    const startedAt = simulation.state.now;
    simulation.steps = [];
    await stepper[verb](...words);
    const told = verb === "work" ? standingLines(stepper.standing, this.told) : [];
    return [...stepLines(simulation.steps, startedAt), ...told];
  }

  /** Reconciles. Unless pawl itself is set to fail, it also holds the forecast to its promise. */
  async run(seconds) {
    const { simulation } = this;
    const { kill, fails, lands, stale, writers = 1 } = simulation.faults ?? {};
    const forecast = !(kill || fails || lands || stale || writers > 1) && (await simulation.forecast());
    const startedAt = simulation.state.now;
    simulation.steps = [];
    this.standing = await simulation.run(seconds);
    const silent = this.standing.workloads.find(
      ({ phase, waits, updated, replicas }) =>
        phase === "Converged" &&
        updated < replicas &&
        waits.length === 0 &&
        !this.standing.workloads.some(({ stopped }) => stopped),
    );
    if (silent) throw new Violation("no silent nothing", `${silent.name} is outdated, and nothing says why`);
    simulation.commands.checkReloaded(this.standing);
    const { first } = simulation.surprises;
    if (forecast) checkForecast(forecast.steps, simulation.steps.slice(0, first), (first ?? seconds) !== undefined);
    const drift = [...simulation.drift.values()].map(
      ({ kind, name, change }) => `drift: ${kind} ${name} was ${change}`,
    );
    const diagnostics = [...simulation.diagnostics.values()].map(diagnosticLine);
    return [
      ...drift,
      ...diagnostics,
      ...stepLines(simulation.steps, startedAt),
      ...standingLines(this.standing, this.told),
    ];
  }

  /** A drain asks once for the Pods on the cordoned nodes. pawl sees them go before their successors are Ready. */
  async drain() {
    const { simulation, stepper } = this;
    const gone = await simulation.drains.attempt((stepper ?? this).standing);
    simulation.gated.watch("evict");
    if (gone.length > 0) await stepper?.round();
    return [`evicted: ${gone.join(", ") || "none"}`];
  }

  /** It asks until they have all gone, which may take as long as a progress deadline for each. */
  async drained() {
    const { drains, state } = this.simulation;
    const end = state.now + drains.waiting.length * 60_000;
    const lines = [];
    while (drains.waiting.length > 0) {
      if (state.now > end) throw new Violation("no drain hangs", lines.slice(-5).join("\n"));
      lines.push(...(await this.run(5)), ...(await this.drain()));
    }
    return lines;
  }

  /** It converges, leaves nobody paused, and then writes nothing. */
  async converges() {
    const { simulation } = this;
    const lines = await this.run();
    const declared = this.standing.workloads.filter(({ name }) => simulation.documents[name]);
    const unsettled = declared.some(({ pausedFor, upgrade }) => pausedFor ?? upgrade?.drain);
    const pending = this.standing.operations.some(({ phase }) => phase === "Running" || phase === "Pending");
    if (this.standing.phase !== "Converged" || unsettled || pending) throw new Violation("converges", lines.join("\n"));
    simulation.gated.checkAtRest();
    simulation.commands.checkAtRest();
    const writes = simulation.writes;
    await simulation.run(60);
    if (simulation.writes !== writes)
      throw new Violation("writes nothing", `${simulation.writes - writes} writes at rest`);
    return lines;
  }

  /** The image of each Pod of `db`, by name. */
  images() {
    const { workloads, systems } = this.simulation.state;
    const imageOf = ({ revision }) => systems["default/db"].blueprints[revision]?.template.spec.containers[0].image;
    const { pods } = workloads["default/db"];
    return Object.fromEntries(
      Object.keys(pods)
        .sort()
        .map((name) => [name, imageOf(pods[name])]),
    );
  }

  show(what) {
    const workloads = Object.values(this.simulation.state.workloads);
    const entries = (key) => workloads.flatMap((workload) => Object.entries(workload[key])).sort();
    if (what === "claims")
      return entries("claims").map(([name, claim]) => `${name}: ${claim.capacity} of ${claim.storageClass}`);
    if (what === "scales") {
      const scaled = Object.entries(this.simulation.state.objects.live).filter(([, { scale }]) => scale);
      return scaled.map(([key, { scale }]) => `${key.split("/").at(-1)}: ${scale.replicas} replicas`);
    }
    if (what === "restarts")
      return [...this.simulation.invariants.deletions].sort().map(([name, count]) => `${name}: ${count}`);
    if (what === "set") {
      const [{ statefulSet: set }] = workloads.filter(({ statefulSet }) => statefulSet?.uid);
      const hold = set.partition === HELD ? "held" : `partition ${set.partition ?? "none"}`;
      const running = Object.entries(this.images()).map((pair) => pair.join(" "));
      return [`${set.replicas} replicas, ${hold}, gated by ${set.gatedBy ?? "nobody"}: ${running.join(", ")}`];
    }
    if (what === "copies") return entries("copies").map(([name]) => name);
    if (what === "nodes") return entries("pods").map(([name, pod]) => `${name} on ${pod.node}`);
    if (what === "labels") return entries("pods").map(([name, pod]) => `${name}: ${pod.role ?? "no role"}`);
    if (what === "budget") return workloads.map(({ name, budget }) => `${name}: minAvailable ${budget?.minAvailable}`);
    if (what === "risk")
      return this.standing.workloads.map(({ name, atRisk, closedBudget }) => {
        const risk = atRisk ? `${atRisk.fault ? "fault" : "at risk"}, ${atRisk.message}` : "could lose a member";
        return `${name}: ${risk}; its budget is ${closedBudget ? "closed" : "open"}`;
      });
    if (what === "resources")
      return entries("pods").map(([name, pod]) => `${name}: ${JSON.stringify(pod.resources.main.requests)}`);
    return entries("sets").map(([name, { start }]) => `${name}: ${start.bootstrap}, peers ${start.peers}`);
  }
}

/** The scenario with its transcript written anew. Comments, blank lines and commands stay; all else is output. */
export async function replay(text) {
  const player = new Player();
  const lines = [];
  for (const block of text.trimEnd().split(/\n(?!> {2})/)) {
    if (block.startsWith(">")) lines.push(block, ...(await player.play(block.replace(/^>/gm, ""))));
    else if (block === "" || block.startsWith("#")) lines.push(block);
  }
  return `${lines.join("\n")}\n`;
}
