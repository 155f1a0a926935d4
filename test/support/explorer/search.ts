import { Player } from "../simulation/scenario.ts";
import { standingLines } from "../simulation/transcript.ts";
import { Violation } from "../simulation/violation.ts";
import { fairCycle, wayRound } from "./cycles.ts";
import { nameOf, restore, save } from "./position.ts";

const json = JSON.stringify;
/** Longer than any timer of the engine's. The longest is the five minutes after which a switchover is tried again. */
const PATIENCE_MS = 400_000;
/** The stalls that are meant to wait for a person: a fault has failed a trial, or growth has met a former member's data. */
const FOR_A_PERSON = ["TrialFailed", "NoFreeOrdinal"];
/** pawl acts on answers that are a few seconds old, so no gate can know of a hook's fault as it begins. */
const UNNOTICED = "idle 20s";

/** What may go wrong next. Each is the lines of a scenario. */
function faultsOf({ simulation }, { hooks }) {
  const names = ["db", "hot"]
    .flatMap((name) => Object.keys(simulation.state.workloads[`default/${name}`]?.pods ?? {}))
    .sort();
  return [
    ...names.flatMap((name) => [[`lose ${name}`], [`unready ${name}`], [`fail healthy ${name}`, UNNOTICED]]),
    ...names.map((name) => [`leader ${name}`, UNNOTICED]),
    ...["clusterHealthy", ...hooks].map((hook) => [`fail ${hook}`, UNNOTICED]),
    ...["healthy", "clusterHealthy", "role", ...hooks].map((hook) => [`slow ${hook}`]),
    ["idle 70s"],
  ];
}

/** The end of the fault that there is, if it is one that lasts. */
function reliefOf({ simulation, stepper }) {
  if (stepper.durations.size > 0) return ["answer"];
  if (simulation.podProblems.size > 0) return ["recover"];
  return simulation.hookFailures.size > 0 ? ["mend"] : undefined;
}

/** A breadth-first search of all that can happen in one case, so the path to a failure is a shortest one. */
class Search {
  player = new Player();
  nodes = new Map();

  constructor(story) {
    this.story = story;
  }

  async run() {
    const { given, commits, faults, kills, cordon } = this.story;
    const daemon = cordon ? ["policy {runner: daemon}"] : [];
    const lines = [...daemon, `given ${json(given)}`, "stepwise", `push ${json(commits[0])}`];
    await this.move(undefined, lines, { commits: 1, faults, kills, cordon });
    for (const node of this.nodes.values()) await this.expand(node);
    const cycle = fairCycle(this.nodes.values());
    this.trying = cycle && { from: cycle[0], lines: wayRound(cycle) };
    if (cycle) throw new Violation("every path ends", `its last ${this.trying.lines.length} lines can repeat for ever`);
  }

  async move(from, lines, budget = from.budget) {
    if (from) restore(this.player, from.position);
    this.trying = { from, lines };
    for (const line of lines) await this.player.play(line);
    return this.arrive(from, lines, budget);
  }

  arrive(from, lines, budget) {
    const name = nameOf(this.player, budget);
    if (!this.nodes.has(name)) this.nodes.set(name, { from, lines, budget, position: save(this.player), edges: [] });
    return this.nodes.get(name);
  }

  async expand(node) {
    const { player, story } = this;
    const { simulation } = player;
    const { budget } = node;
    restore(player, node.position);
    const { deeds } = simulation;
    const note = (by, to, lines) => to !== node && node.edges.push({ by, to, lines, acts: simulation.deeds > deeds });
    const [writes, relief, faults] = [simulation.writes, reliefOf(player), faultsOf(player, story)];
    const instances = Object.values(simulation.state.workloads).flatMap(({ sets, pods }) =>
      Object.keys({ ...sets, ...pods }),
    );
    note("pawl", await this.move(node, ["round"]), ["round"]);
    const written = simulation.writes - writes;
    node.mayRest = relief !== undefined || this.isDone();
    // A drain meets the budget as pawl has left it, once it has seen all there is to see.
    if (node.edges.length === 0 && story.cordon)
      note("drain", await this.move(node, ["round", "drain"]), ["round", "drain"]);
    restore(player, node.position);
    for (const instance of ["", ...instances]) {
      const lines = [`tick ${instance}`.trim()];
      this.trying = { from: node, lines };
      if (!player.stepper.tick(instance)) continue;
      note(lines[0], this.arrive(node, lines, budget), lines);
      restore(player, node.position);
    }
    if (node.edges.length === 0 && relief?.[0] !== "answer") await this.letTimePass(node, note, relief);
    if (node.edges.length === 0 && !relief) this.checkEnd();

    if (relief) await this.move(node, relief);
    if (budget.cordon)
      await this.move(node, [`node ${budget.cordon} {cordoned: true}`], { ...budget, cordon: undefined });
    const commit = story.commits[budget.commits];
    if (commit) await this.move(node, [`push ${json(commit)}`], { ...budget, commits: budget.commits + 1 });
    const spend = (kind) => ({ ...budget, [kind]: budget[kind] - 1 });
    for (let write = Math.min(1, written); budget.kills > 0 && write <= written; write++)
      await this.move(node, [`round killed ${write}`], spend("kills"));
    for (const lines of budget.faults > 0 ? faults : []) await this.move(node, lines, spend("faults"));
    node.position = undefined;
  }

  /** Nobody has anything to do. pawl sleeps and looks again, until that changes something or cannot any more. */
  async letTimePass(node, note, relief) {
    const { simulation, stepper } = this.player;
    const [lines, end] = [["round"], simulation.state.now + PATIENCE_MS];
    let next = await this.move(node, lines);
    const isOver = ({ atRest, standing }) => atRest && !standing.moving && (relief || this.isDone());
    while (next === node && simulation.state.now < end && !isOver(stepper)) {
      lines.push("wake");
      await stepper.wake();
      next = this.arrive(node, lines, node.budget);
    }
    note("clock", next, lines);
  }

  isDone() {
    const { simulation, stepper } = this.player;
    return stepper.standing.phase === "Converged" && simulation.drains.waiting.length === 0;
  }

  /** With no fault left and nothing more to happen, all is as declared. */
  checkEnd() {
    const { simulation, stepper } = this.player;
    const { phase, workloads, operations } = stepper.standing;
    if (workloads.some(({ waits }) => waits.some(({ code }) => FOR_A_PERSON.includes(code)))) return;
    const isLeft = ({ waits, pausedFor, upgrade }) => waits.length > 0 || pausedFor || upgrade;
    if (phase !== "Converged" || workloads.some(isLeft) || operations.some(({ finishedAt }) => !finishedAt))
      throw new Violation("every path ends", standingLines(stepper.standing, new Set()).join("\n"));
    if (simulation.drains.waiting.length > 0) throw new Violation("no drain hangs", "the budget stays closed");
    simulation.gated.checkAtRest();
    simulation.commands.checkLoaded();
  }

  scenarioOf(error) {
    const path = [];
    for (let step = this.trying; step; step = step.from) path.unshift(...step.lines);
    const why = `${this.story.name}. ${error.invariant ? error.message : error.stack}`.split("\n");
    return `${[...why.map((line) => `# ${line}`), ...path.map((line) => `> ${line}`)].join("\n")}\n`;
  }
}

/** How many positions the case has, and the scenario of its first failure, if there is one. */
export async function search(story) {
  const searching = new Search(story);
  try {
    await searching.run();
    return { positions: searching.nodes.size };
  } catch (error) {
    return { positions: searching.nodes.size, invariant: error.invariant, scenario: searching.scenarioOf(error) };
  }
}
