import { destination, type Logger, pino, stdTimeFunctions } from "pino";
import { canonicalJson } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { Standing } from "../../api/plan.ts";
import type { Listener } from "../events.ts";
import { Unseen } from "../unseen.ts";

export type Log = Logger;

const LEVELS = { error: "error", warning: "warn", notice: "info" } as const;

/** One JSON object a line, on standard output. */
export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ sync: true }),
  );
}

/** A state that lasts is logged when it begins, so a quiet cluster gives a quiet log. */
export function logTo(log: Log): Listener {
  const [phases, drifts, diagnostics] = [new Unseen(), new Unseen(), new Unseen()];
  const logStanding = (standing: Standing) => {
    for (const drift of drifts.of(standing.drift, canonicalJson)) log.warn(drift, "drift");
    for (const { severity, message, ...place } of diagnostics.of(standing.diagnostics, canonicalJson)) {
      log[LEVELS[severity]]({ ...place, detail: message }, "diagnostic");
    }
    const allPhases = [
      ...standing.workloads.map((each) => ({ workload: keyOf(each), phase: each.phase })),
      ...standing.operations
        .filter((each) => !each.archived)
        .map((each) => ({ operation: keyOf(each), phase: each.phase })),
      { phase: standing.phase },
    ];
    for (const each of phases.of(allPhases, canonicalJson)) {
      log[each.phase === "Stalled" || each.phase === "Failed" ? "warn" : "info"](each, "phase");
    }
  };
  return (event) => {
    switch (event.type) {
      case "commit": {
        const { commit, subject, upheld } = event;
        if (event.valid) log.info({ commit, subject }, "commit");
        else log.error({ commit, subject, upheld }, "invalid commit");
        for (const { severity, message, ...place } of event.diagnostics) {
          log[LEVELS[severity]]({ commit, ...place, detail: message }, "diagnostic");
        }
        return;
      }
      case "round":
        log.debug({ seconds: event.seconds }, "pass");
        return logStanding(event.standing);
      case "wait": {
        const { message, ...wait } = event.wait;
        return log[wait.kind === "blocked" ? "warn" : "info"](
          { workload: event.workload, ...wait, detail: message },
          "waiting",
        );
      }
      case "step":
        return log.info({ ...event.step, diff: undefined }, "step");
      case "role":
        return log.info({ workload: keyOf(event.workload), instance: event.instance, role: event.role }, "role taken");
      case "setback": {
        const { action, status, output } = event;
        return log[status === "conflict" ? "debug" : "warn"]({ action, status, detail: output }, "write failed");
      }
      case "stall":
        return log.warn(event.stall, "stalled");
      case "published":
        return log.info({ branch: event.branch, commit: event.commit }, "status pushed");
      case "notice":
        return log.info({ detail: event.message }, "notice");
      case "trouble":
        return log.error({ part: event.part, detail: event.message }, "trouble");
    }
  };
}
