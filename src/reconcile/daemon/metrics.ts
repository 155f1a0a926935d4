import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { canonicalJson } from "../../api/json.ts";
import type { Standing } from "../../api/plan.ts";
import type { Listener } from "../events.ts";
import { Unseen } from "../unseen.ts";

const PHASES = ["Converged", "Progressing", "Stalled"] as const;

/** No series outlives what it is about, so their number follows the cluster and not the history. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #drifts = new Unseen();
  /** Turned into series when they are asked for, and not on every pass. */
  #standing: Standing | undefined;

  readonly webhooks = this.#counter("pawl_webhooks_total", "Webhooks that were accepted.");
  readonly gitReadAt = this.#gauge("pawl_git_last_read_timestamp_seconds", "When the branch was last read.");
  readonly #leader = this.#gauge("pawl_leader", "1 while this replica holds the Lease.");
  readonly #commit = this.#gauge("pawl_commit_valid", "Whether the commit last read is valid.", "commit");
  readonly #phase = this.#gauge("pawl_phase", "1 for the phase of the whole.", "phase");
  readonly #workloads = this.#gauge(
    "pawl_workload_phase",
    "1 for each Workload's phase.",
    "namespace",
    "workload",
    "phase",
  );
  readonly #instances = this.#gauge(
    "pawl_workload_instances",
    "Instances that are desired, available and updated.",
    "namespace",
    "workload",
    "state",
  );
  readonly #suspended = this.#gauge(
    "pawl_workload_suspended",
    "1 while a Workload is suspended.",
    "namespace",
    "workload",
  );
  readonly #atRisk = this.#gauge(
    "pawl_workload_at_risk",
    "1 while a Workload could not lose a member, with the code of the reason.",
    "namespace",
    "workload",
    "reason",
  );
  readonly #objects = this.#gauge("pawl_objects", "Plain objects by phase.", "phase");
  readonly #operations = this.#gauge("pawl_operations", "Operations by phase.", "phase");
  readonly #steps = this.#counter("pawl_steps_total", "Steps taken.", "action");
  readonly #drift = this.#counter("pawl_drift_total", "Drift that was found.", "change");
  readonly #setbacks = this.#counter("pawl_failed_writes_total", "Writes that did not succeed.", "status");
  readonly #errors = this.#counter(
    "pawl_errors_total",
    "Times that git, the status push, a notification or the cluster failed.",
    "part",
  );
  readonly #pushes = this.#counter("pawl_status_commits_total", "Commits pushed to the status branch.");
  readonly #passes = new Histogram({
    name: "pawl_pass_duration_seconds",
    help: "The time that observing and planning take.",
    buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 1, 5],
    registers: [this.#registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 1000 });
    for (const part of ["git", "status", "cluster", "notify"]) this.#errors.inc({ part }, 0);
  }

  readonly listener: Listener = (event) => {
    if (event.type === "commit") {
      this.#commit.reset();
      this.#commit.set({ commit: event.commit }, Number(event.valid));
    }
    if (event.type === "round") {
      this.#standing = event.standing;
      this.#passes.observe(event.seconds);
      for (const { change } of this.#drifts.of(event.standing.drift, canonicalJson)) this.#drift.inc({ change });
    }
    if (event.type === "step") this.#steps.inc({ action: event.step.action });
    if (event.type === "setback") this.#setbacks.inc({ status: event.status });
    if (event.type === "trouble") this.#errors.inc({ part: event.part });
    if (event.type === "published") this.#pushes.inc();
  };

  lead(leading: boolean): void {
    this.#leader.set(Number(leading));
    if (!leading) this.#standing = undefined;
  }

  text(): Promise<string> {
    for (const gauge of [
      this.#phase,
      this.#workloads,
      this.#instances,
      this.#suspended,
      this.#atRisk,
      this.#objects,
      this.#operations,
    ]) {
      gauge.reset();
    }
    if (this.#standing) this.#measure(this.#standing);
    return this.#registry.metrics();
  }

  #measure(standing: Standing): void {
    for (const phase of PHASES) {
      this.#phase.set({ phase }, Number(standing.phase === phase));
      this.#objects.set({ phase }, standing.objects.filter((object) => object.phase === phase).length);
    }
    for (const { phase } of standing.operations) this.#operations.inc({ phase });
    for (const report of standing.workloads) {
      const labels = { namespace: report.namespace, workload: report.name };
      for (const phase of PHASES) this.#workloads.set({ ...labels, phase }, Number(report.phase === phase));
      this.#instances.set({ ...labels, state: "desired" }, report.replicas);
      this.#instances.set({ ...labels, state: "available" }, report.available);
      this.#instances.set({ ...labels, state: "updated" }, report.updated);
      this.#suspended.set(labels, Number(report.suspended !== undefined));
      this.#atRisk.set({ ...labels, reason: report.atRisk?.code ?? "" }, Number(report.atRisk !== undefined));
    }
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.#registry] });
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }
}
