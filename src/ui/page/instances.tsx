import type { JSX } from "preact";
import type { Stage } from "../../status/turns.ts";
import type { GroupView, InstanceView, NameView, WorkloadView } from "../view.ts";
import { Badge, type Tone, useFirst, workloadHref } from "./parts.tsx";

const STAGES: Readonly<Record<Stage, readonly [Tone, string]>> = {
  well: ["good", "Available"],
  done: ["good", "Done"],
  moving: ["busy", "Moving"],
  stuck: ["bad", "Stuck"],
  waiting: ["held", "Waiting"],
  unavailable: ["bad", "Unavailable"],
  off: ["quiet", "Off"],
};

const MOST_MARKS = 12;

/** One small mark for each instance, for a row of a table. */
export function Marks({ workload: { instances, availability } }: { workload: WorkloadView }): JSX.Element {
  return (
    <span class="marks">
      {instances.length <= MOST_MARKS &&
        instances.map(({ name, stage }) => (
          <span key={name} title={`${name}: ${STAGES[stage][1]}`}>
            <Badge tone={STAGES[stage][0]}>{null}</Badge>
          </span>
        ))}
      <span>{availability}</span>
    </span>
  );
}

/** Who shares the gate, and while they are at work, all their instances as one sequence. */
export function Group({ name, group }: { name: NameView; group: GroupView }): JSX.Element {
  const [turns, more] = useFirst(`group ${group.name}`, group.turns);
  return (
    <section>
      <h2>Group {group.name}</h2>
      <p>
        These share one gate, so only one instance among them is down at a time:{" "}
        {group.workloads.map((key, index) => (
          <span key={key}>
            {index > 0 && ", then "}
            <a href={workloadHref(name, key)}>{key}</a>
          </span>
        ))}
      </p>
      <ol class="sequence">
        {turns.map(({ name: instance, stage }, index) => (
          <li key={instance}>
            <span class="dim">{index + 1}.</span> {instance} <Badge tone={STAGES[stage][0]}>{STAGES[stage][1]}</Badge>
          </li>
        ))}
      </ol>
      {more}
    </section>
  );
}

export function Instances({ workload }: { workload: WorkloadView }): JSX.Element {
  const [shown, more] = useFirst("instances", workload.instances);
  const ordered = workload.instances.some(({ place }) => place !== undefined);
  return (
    <section>
      <h2>Instances{ordered && <span class="dim">in the order of the rollout</span>}</h2>
      {shown.length === 0 && <p class="dim">It has none.</p>}
      <ol class={ordered ? "instances ordered" : "instances"}>
        {shown.map((instance) => (
          <Instance key={instance.name} instance={instance} />
        ))}
      </ol>
      {more}
    </section>
  );
}

function Instance({ instance }: { instance: InstanceView }): JSX.Element {
  const { name, place, stage, role, revision, updated, node, pool, condition, wait } = instance;
  const [tone, word] = STAGES[stage];
  const facts = [
    ["Role", role],
    [
      "Revision",
      revision && (
        <>
          <code>{revision}</code> {updated ? "" : "old"}
        </>
      ),
    ],
    ["Pool", pool],
    ["Node", node],
  ] as const;
  return (
    <li class={`card ${tone} ${stage}`}>
      <h3>
        {place !== undefined && <span class="dim">{place}.</span>} {name} <Badge tone={tone}>{word}</Badge>
      </h3>
      <p>{condition}</p>
      <dl>
        {facts.map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {wait && <p class="wait">Waits: {wait}</p>}
    </li>
  );
}
