import type { JSX } from "preact";
import type { NameView, WorkloadView } from "../view.ts";
import { useTimeline } from "./data.ts";
import { Instances } from "./instances.tsx";
import { Operations } from "./lists.tsx";
import { Ago, Commit, Notice, Phase, Stall, Step, useFirst } from "./parts.tsx";

export function WorkloadPage({ name, workload }: { name: NameView; workload: WorkloadView }): JSX.Element {
  const { key, health, replicas, available, updated, notes, upgrade, overrides } = workload;
  const stall = name.stalls.find((one) => one.workload === key);
  const operations = name.operations.filter((entry) => `${entry.namespace}/${entry.workload}` === key);
  return (
    <>
      <h1 tabIndex={-1}>
        {key} <Phase of={health} />
      </h1>
      <p class="dim">
        {[`${available} of ${replicas} available`, `${updated} up to date`, ...notes].join(" · ")}
        {upgrade && (
          <>
            <br />
            {upgrade}
          </>
        )}
      </p>
      <Instances workload={workload} />
      {stall && <Stall stall={stall} />}
      <div class="columns">
        {health !== "Converged" && <Ahead workload={workload} />}
        <Timeline name={name} workload={key} />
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

function Ahead({ workload: { remaining, waits } }: { workload: WorkloadView }): JSX.Element {
  const [steps, moreSteps] = useFirst(remaining ?? []);
  const [shownWaits, moreWaits] = useFirst(waits);
  return (
    <section>
      <h2>Steps that remain</h2>
      {steps.length === 0 && (
        <p class="dim">{remaining ? "All have been taken." : "None can be foreseen while it waits."}</p>
      )}
      <ol class="steps">
        {steps.map((step) => (
          <li key={step.action + step.target + step.reason}>
            <Step step={step} />
          </li>
        ))}
      </ol>
      {moreSteps}
      {waits.length > 0 && <h2>Waiting</h2>}
      <ul class="steps">
        {shownWaits.map(({ message, code }) => (
          <li key={message}>
            {message} <code class="dim">{code}</code>
          </li>
        ))}
      </ul>
      {moreWaits}
    </section>
  );
}

function Timeline({ name, workload }: { name: NameView; workload: string }): JSX.Element {
  const { rollouts, problem } = useTimeline(name.id, workload, name);
  return (
    <section>
      <h2>Timeline</h2>
      {problem && <Notice tone="held">The log of the status branch cannot be read: {problem}</Notice>}
      {rollouts?.length === 0 && <p class="dim">The latest commits of the status branch do not mention it.</p>}
      <ol class="timeline">
        {rollouts?.map(({ commit, subject, moments }, index) => (
          <li key={`${commit} ${moments[0]?.at}`}>
            <details open={index === 0}>
              <summary>
                <Phase of={moments.findLast(({ phase }) => phase)?.phase ?? "Progressing"} /> <Commit id={commit} />{" "}
                {subject}{" "}
                <span class="dim">
                  <Ago at={moments[0]?.at ?? 0} />
                </span>
              </summary>
              <ol class="steps">
                {moments.flatMap(({ at, steps, phase }) => {
                  const time = <span class="dim">{new Date(at).toLocaleTimeString()}</span>;
                  return [
                    ...steps.map((step) => (
                      <li key={`${at} ${step.action} ${step.target}`}>
                        {time} <Step step={step} />
                      </li>
                    )),
                    phase && phase !== "Progressing" && (
                      <li key={`${at} ${phase}`}>
                        {time} {phase}
                      </li>
                    ),
                  ];
                })}
              </ol>
            </details>
          </li>
        ))}
      </ol>
    </section>
  );
}
