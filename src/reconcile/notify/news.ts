import type { Step } from "../../api/action.ts";
import { keyOf, type Named } from "../../api/names.ts";
import { describeObject } from "../../api/objects.ts";
import type { Wait } from "../../api/plan.ts";
import { holdsBack, waitsOf } from "../../status/health.ts";
import type { Stall, Status } from "../../status/index.ts";
import { count, listOf } from "../../status/plain-text.ts";
import { stallLines } from "../../status/stall-text.ts";
import { stallTitle } from "../../status/stalls.ts";
import {
  describeStep,
  describeSuspension,
  drainFacts,
  shortCommit,
  statusCause,
  workloadKeyOf,
} from "../../status/wording.ts";

/** An Operation that failed longer ago than this, before there was anyone to tell, is no news. */
const FRESH_MS = 86_400_000;

export type EventName =
  | "RolloutStarted"
  | "RolloutFinished"
  | "Stalled"
  | "Recovered"
  | "Held"
  | "AtRisk"
  | "RiskEnded"
  | "InvalidCommit"
  | "DriftCorrected"
  | "OperationFailed";

export interface News {
  readonly event: EventName;
  /** The first line is a headline. They may hold anyone's text. */
  readonly lines: readonly string[];
  /** As `Workload shop/db`. */
  readonly subjects: readonly string[];
  readonly stall?: Stall;
}

/** What has been told, and is not to be told again. */
export interface Told {
  /** The commit whose rollout was told to have begun, and not yet to have ended. */
  readonly rollout?: string;
  readonly states: readonly State[];
}

/** A state that lasts. One with a subject is remembered until that has settled, however it flickers meanwhile. */
interface State {
  readonly key: string;
  readonly subject?: string;
  readonly stalled?: true;
  /** It is remembered until its Workload is known to be whole again. */
  readonly risk?: true;
}

/** What is new in `status` and in the steps taken since the last call. */
export function newsOf(
  told: Told,
  status: Status,
  steps: readonly Step[],
  now: number,
): { told: Told; news: readonly News[] } {
  const current = [
    ...invalidity(status),
    ...stalls(status),
    ...risks(status),
    ...holds(status),
    ...failures(status, now),
  ];
  const [before, keys] = [new Set(told.states.map(({ key }) => key)), new Set(current.map(({ state }) => state.key))];
  const unsettled = new Set(status.unsettled?.map(describeObject));
  const short = new Set(status.workloads.filter(({ canLoseMember }) => !canLoseMember).map(subjectOf));
  const isRecent = ({ subject, risk }: State) =>
    subject === undefined ? status.phase === "Progressing" : (risk ? short : unsettled).has(subject);
  const gone = told.states.filter(({ key }) => !keys.has(key));
  const ended = (kind: "stalled" | "risk") =>
    gone.filter((state) => state[kind] && !isRecent(state)).flatMap(({ subject }) => subject ?? []);
  const recovered = ended("stalled");
  const safe = ended("risk").filter((subject) => status.workloads.some((one) => subjectOf(one) === subject));

  const inForce = status.upheld ?? status.commit;
  const planned = steps.filter(({ drift }) => !drift);
  const begins = planned.length > 0 && told.rollout !== inForce;
  const rollout = begins ? inForce : told.rollout;
  const ends = rollout !== undefined && status.phase === "Converged" && !waitsOf(status).some(holdsBack);
  const news = [
    begins && aboutSteps("RolloutStarted", `Rolling out ${describeCommit(status)}`, planned),
    steps.length > planned.length &&
      aboutSteps(
        "DriftCorrected",
        "Drift corrected",
        steps.filter(({ drift }) => drift),
      ),
    ...current.filter(({ state }) => !before.has(state.key)).map((one) => one.news),
    ends && { event: "RolloutFinished", lines: [`Rolled out ${describeCommit(status)}`], subjects: [] },
    !ends && recovered.length > 0 && recovery([...new Set(recovered)]),
    safe.length > 0 && { event: "RiskEnded", lines: [`Could lose a member again: ${listOf(safe)}`], subjects: safe },
  ] satisfies readonly (News | false)[];
  return {
    told: {
      rollout: ends ? undefined : rollout,
      states: [...current.map(({ state }) => state), ...gone.filter(isRecent)],
    },
    news: news.filter((one) => one !== false),
  };
}

type Lasting = { readonly state: State; readonly news: News };

function subjectOf(workload: Named): string {
  return `Workload ${keyOf(workload)}`;
}

function describeCommit({ commit, upheld, subject, author }: Status): string {
  return upheld ? shortCommit(upheld) : `${shortCommit(commit)} ${subject ?? ""}${author ? ` (${author})` : ""}`;
}

function aboutSteps(event: EventName, headline: string, steps: readonly Step[]): News {
  const about = (step: Step) => (workloadKeyOf(step) ? `Workload ${workloadKeyOf(step)}` : describeObject(step));
  const shown = steps.slice(0, 3).map(describeStep);
  const more = steps.length > shown.length ? [`and ${count(steps.length - shown.length, "more step")}`] : [];
  return { event, lines: [headline, ...shown, ...more], subjects: [...new Set(steps.map(about))] };
}

function recovery(subjects: readonly string[]): News {
  return { event: "Recovered", lines: [`No longer stalled: ${listOf(subjects)}`], subjects };
}

function invalidity(status: Status): readonly Lasting[] {
  if (status.phase !== "Invalid") return [];
  const lines = [`Invalid, and not applied: ${describeCommit({ ...status, upheld: undefined })}`, statusCause(status)];
  return [{ state: { key: `invalid ${status.commit}` }, news: { event: "InvalidCommit", lines, subjects: [] } }];
}

/** A fix that stalls too is news. A commit that is about something else is not. */
function stalls(status: Status): readonly Lasting[] {
  return (status.stalls ?? []).map((stall) => {
    const title = stallTitle(stall);
    const subject = stall.kind === undefined ? undefined : title;
    const event = stall.code === "PruneHeld" ? "Held" : "Stalled";
    const lines = [`${event}: ${title}`, ...stallLines(stall)];
    return {
      state: { key: `stall ${title} ${stall.commits?.[0]?.id ?? ""}`, subject, stalled: true },
      news: { event, lines, subjects: subject ? [subject] : [], stall },
    };
  });
}

/** Only a fault is news, since every restart leaves a system short for a moment. Stalls and rollouts have their own news. */
function risks({ workloads }: Status): readonly Lasting[] {
  return workloads.flatMap((report): Lasting[] => {
    if (!report.atRisk?.fault || report.phase === "Stalled" || report.upgrade || report.replicas < 2) return [];
    const subject = subjectOf(report);
    const lines = [`At risk: ${subject}`, ...drainFacts(report)];
    return [
      { state: { key: `risk ${subject}`, subject, risk: true }, news: { event: "AtRisk", lines, subjects: [subject] } },
    ];
  });
}

function holds({ workloads, suspensions }: Status): readonly Lasting[] {
  // A suspension has an entry of its own, and a pause for another's upgrade is a step of that rollout.
  const isNews = (wait: Wait) => holdsBack(wait) && wait.code !== "Suspended" && wait.code !== "Paused";
  const held = workloads.flatMap((report): Lasting[] => {
    const wait = report.phase === "Converged" ? report.waits.find(isNews) : undefined;
    if (!wait) return [];
    const subject = subjectOf(report);
    const key = `hold ${subject} ${wait.code} ${report.pools.map(({ revision }) => revision)}`;
    return [
      {
        state: { key, subject },
        news: { event: "Held", lines: [`Held: ${subject}`, wait.message], subjects: [subject] },
      },
    ];
  });
  const suspended = suspensions.map((one): Lasting => {
    const subjects = one.workload ? [`Workload ${one.workload}`] : [];
    return {
      state: { key: `suspension ${one.workload ?? ""} ${one.since}` },
      news: { event: "Held", lines: [describeSuspension(one)], subjects },
    };
  });
  return [...held, ...suspended];
}

function failures({ operations }: Status, now: number): readonly Lasting[] {
  const failed = operations.filter(
    ({ phase, finishedAt }) => phase === "Failed" && now - Date.parse(finishedAt ?? "") < FRESH_MS,
  );
  return failed.map((entry) => {
    const subject = `Operation ${keyOf(entry)}`;
    const lines = [`Failed: ${subject}, ${entry.type} of ${entry.workload}`, entry.message ?? ""];
    return {
      state: { key: `failure ${subject} ${entry.digest}` },
      news: { event: "OperationFailed", lines, subjects: [subject] },
    };
  });
}
