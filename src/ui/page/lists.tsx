import type { JSX } from "preact";
import type { NameView, WorkloadView } from "../view.ts";
import { Marks } from "./instances.tsx";
import { Ago, Badge, Commit, OnForge, Phase, State, Table, workloadHref } from "./parts.tsx";

export interface ListProps {
  /** Already narrowed to the search. */
  readonly name: NameView;
  readonly search?: string;
}

const emptyText = (search: string, what: string) => (search ? `No ${what} matches.` : `There is no ${what}.`);

export function Workloads({
  name,
  search = "",
  workloads = name.workloads,
}: ListProps & { workloads?: readonly WorkloadView[] }): JSX.Element {
  return (
    <Table
      of={name.id}
      headings={["Workload", "Phase", "Instances", "Detail"]}
      items={workloads}
      keyOf={({ key }) => key}
      empty={emptyText(search, "Workload")}
      cells={(workload) => [
        <a key="link" href={workloadHref(name, workload.key)}>
          {workload.key}
        </a>,
        <State key="phase" of={workload.health} />,
        <Marks key="marks" workload={workload} />,
        workload.detail,
      ]}
    />
  );
}

export function Operations({
  name,
  search = "",
  operations = name.operations,
}: ListProps & { operations?: NameView["operations"] }): JSX.Element {
  return (
    <Table
      of={name.id}
      headings={["Operation", "Phase", "What", "Participants", "When"]}
      items={operations}
      keyOf={(entry) => `${entry.namespace}/${entry.name} ${entry.startedAt}`}
      empty={emptyText(search, "Operation")}
      cells={({
        namespace,
        name: title,
        phase,
        type,
        workload,
        message,
        participants,
        commit,
        startedAt,
        finishedAt = startedAt,
      }) => [
        `${namespace}/${title}`,
        <Phase key="phase" of={phase} />,
        <>
          {type} of <a href={workloadHref(name, `${namespace}/${workload}`)}>{workload}</a>
          {message && `: ${message}`}
          {participants.map(
            (one) =>
              one.output && (
                <details key={one.name}>
                  <summary>Output on {one.name}</summary>
                  <pre>{one.output}</pre>
                </details>
              ),
          )}
        </>,
        participants.map((one) => (phase === "Running" ? `${one.name} (${one.condition})` : one.name)).join(", "),
        <>
          <Commit id={commit} /> {finishedAt && <Ago at={finishedAt} />}
        </>,
      ]}
    />
  );
}

export function Objects({ name, search = "" }: ListProps): JSX.Element {
  const { drift } = name;
  return (
    <>
      {drift.length > 0 && (
        <Table
          of={name.id}
          headings={["Drift", "State", "Seen"]}
          items={drift}
          keyOf={({ text }) => text}
          empty=""
          cells={({ text, open, seenAt }) => [
            text,
            <Badge key="state" tone={open ? "held" : "good"}>
              {open ? "Open" : "Corrected"}
            </Badge>,
            <Ago key="seen" at={seenAt} />,
          ]}
        />
      )}
      <Table
        of={name.id}
        headings={["Object", "Phase", "Detail"]}
        items={name.objects}
        keyOf={({ title }) => title}
        empty={emptyText(search, "object")}
        cells={({ title, health, message }) => [title, <State key="phase" of={health} />, message]}
      />
    </>
  );
}

export function Diagnostics({ name, search = "" }: ListProps): JSX.Element {
  const pathOf = (file: string, line = 1) =>
    `blob/${name.commit}/${file.split("/").map(encodeURIComponent).join("/")}#L${line}`;
  return (
    <Table
      of={name.id}
      headings={["Severity", "Where", "What"]}
      items={name.diagnostics}
      keyOf={({ place, message }) => `${place} ${message}`}
      empty={emptyText(search, "diagnostic")}
      cells={({ severity, code, message, place, file, line }) => [
        <Phase key="severity" of={severity} />,
        file && (
          <OnForge key="place" path={pathOf(file, line)}>
            <code>{place}</code>
          </OnForge>
        ),
        <>
          {message} <code class="dim">{code}</code>
        </>,
      ]}
    />
  );
}
