import type { JSX } from "preact";
import type { Wait } from "../../api/plan.ts";
import type { ChapterView, NameView, WorkloadView } from "../view.ts";
import { useTimeline } from "./data.ts";
import { Group, Instances } from "./instances.tsx";
import { Operations } from "./lists.tsx";
import { Failures, Warnings } from "./names.tsx";
import { Ago, Badge, Commit, Notice, Origin, Phase, Stall, State, Step, toneOf, useFirst } from "./parts.tsx";

/** What is wrong comes first, where a phone shows it without scrolling. */
export function WorkloadPage({ name, workload }: { name: NameView; workload: WorkloadView }): JSX.Element {
  const { key, health, availability, updated, notes, upgrade, overrides, drifted, lastChange, waits, remaining } =
    workload;
  const stall = name.stalls.find((one) => one.workload === key);
  const operations = name.operations.filter((entry) => `${entry.namespace}/${entry.workload}` === key);
  const group = name.groups.find(({ workloads }) => workloads.includes(key));
  const drift = name.drift.filter(({ open, object }) => open && drifted.includes(object));
  return (
    <>
      <h1 tabIndex={-1}>
        {key} <State of={health} />
      </h1>
      <Warnings name={name} />
      {stall && <Stall stall={stall} />}
      <Failures name={name} of={key} />
      {drift.map(({ text, seenAt }) => (
        <Notice key={text} tone="held">
          <b>Drift:</b> {text}. It was seen <Ago at={seenAt} />.
        </Notice>
      ))}
      <p class="dim">
        {[availability, ...(updated === undefined ? [] : [`${updated} up to date`]), ...notes].join(" · ")}
        {upgrade && (
          <>
            <br />
            {upgrade}
          </>
        )}
      </p>
      {lastChange && (
        <p class="last-change">
          Last change, <Ago at={lastChange.startedAt} />: <Origin rollout={lastChange} />
        </p>
      )}
      <Margin workload={workload} />
      {group && <Group name={name} group={group} />}
      <Instances workload={workload} />
      <div class="columns">
        {(waits.length > 0 || remaining) && <Ahead workload={workload} />}
        <Timeline name={name} workload={key} operations={operations} />
      </div>
      {overrides.length > 0 && (
        <section>
          <h2>Overrides</h2>
          <ul>
            {overrides.map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </section>
      )}
      {operations.length > 0 && (
        <section>
          <h2>Operations</h2>
          <Operations name={name} operations={operations} />
        </section>
      )}
    </>
  );
}

function Margin({ workload: { canLoseMember, drainFacts, health } }: { workload: WorkloadView }): JSX.Element | false {
  const tone = canLoseMember ? "good" : health === "AtRisk" || health === "Stalled" ? "bad" : "held";
  return drainFacts.length > 0 && <Notice tone={tone}>{drainFacts.join(". ")}.</Notice>;
}

function Ahead({ workload: { remaining, waits } }: { workload: WorkloadView }): JSX.Element {
  const [steps, moreSteps] = useFirst("steps", remaining ?? []);
  const [shownWaits, moreWaits] = useFirst("waits", waits);
  return (
    <section>
      {remaining && <h2>Steps that remain</h2>}
      {remaining?.length === 0 && <p class="dim">All have been taken.</p>}
      <ol class="steps">
        {steps.map((step) => (
          <li key={step.action + step.target + step.reason}>
            <Step step={step} />
          </li>
        ))}
      </ol>
      {moreSteps}
      {waits.length > 0 && <h2>Waiting</h2>}
      <ul class="steps waits">
        {shownWaits.map((wait) => (
          <li key={wait.message}>
            {wait.message} {!saysItsCode(wait) && <code class="dim">[{wait.code}]</code>}
          </li>
        ))}
      </ul>
      {moreWaits}
    </section>
  );
}

/** As "db-1 is terminating" does. */
function saysItsCode({ message, code }: Wait): boolean {
  return message.replaceAll(" ", "").toLowerCase().endsWith(code.toLowerCase());
}

function Timeline({
  name,
  workload,
  operations,
}: {
  name: NameView;
  workload: string;
  operations: NameView["operations"];
}): JSX.Element {
  const { chapters, problem } = useTimeline(name.id, workload, name);
  return (
    <section>
      <h2>Timeline</h2>
      {problem && <Notice tone="held">The timeline cannot be read, and the page keeps trying: {problem}</Notice>}
      {chapters?.length === 0 && <p class="dim">The latest commits of the status branch do not mention it.</p>}
      <ol class="timeline">
        {chapters?.map((chapter, index) => (
          <li key={chapter.id}>
            <details open={index === 0}>
              <summary>
                <Heading chapter={chapter} operations={operations} />
              </summary>
              {chapter.steps.length === 0 && (
                <p class="dim">The latest commits of the status branch have no step of it.</p>
              )}
              <ol class="steps">
                {chapter.steps.map((step) => (
                  <li key={`${step.at} ${step.action} ${step.target}`}>
                    <span class="dim">{new Date(step.at).toLocaleTimeString()}</span> <Step step={step} />
                  </li>
                ))}
              </ol>
            </details>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Heading({ chapter, operations }: { chapter: ChapterView; operations: NameView["operations"] }): JSX.Element {
  const { rollout, steps } = chapter;
  const when = (
    <span class="dim">
      (<Ago at={rollout?.startedAt ?? steps[0]?.at ?? 0} />)
    </span>
  );
  if (rollout) {
    return (
      <>
        <Badge tone={toneOf(rollout.health)}>{rollout.outcome}</Badge> <Origin rollout={rollout} />{" "}
        {rollout.commits.length === 0 && when}
      </>
    );
  }
  if (!chapter.operation)
    return (
      <>
        Steps while the branch was at <Commit id={chapter.inForce} /> {when}
      </>
    );
  const phase = operations.find(({ name }) => name === chapter.operation)?.phase;
  return (
    <>
      {phase && <Phase of={phase} />} Operation {chapter.operation} {when}
    </>
  );
}
