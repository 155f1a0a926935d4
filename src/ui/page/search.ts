import { healthWord } from "../../status/health.ts";
import type { NameView, RolloutView, WorkloadView } from "../view.ts";

type Text = string | false | undefined;

/** Whether every word of the search is in one of the texts. */
export function matches(search: string, ...texts: readonly Text[]): boolean {
  const whole = texts.filter(Boolean).join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => whole.includes(word));
}

/** The name, with only those rows that match. A row is found by whatever the page shows of it. */
export function narrowed(name: NameView, search: string): NameView {
  if (search.trim() === "") return name;
  const those = <T>(rows: readonly T[], textsOf: (row: T) => readonly Text[]) =>
    rows.filter((row) => matches(search, name.name, ...textsOf(row)));
  const stallTexts = ({ title, facts }: NameView["stalls"][number]) => [
    "Stalled",
    title,
    ...facts.flatMap(({ label, text }) => [label, text]),
  ];
  const stalls = new Map(name.stalls.map((stall) => [stall.workload, stallTexts(stall)]));
  return {
    ...name,
    stalls: those(name.stalls, stallTexts),
    workloads: those(name.workloads, (one) => [...workloadTexts(one), ...(stalls.get(one.key) ?? [])]),
    operations: those(name.operations, (one) => [
      `${one.namespace}/${one.name}`,
      ...[one.phase, one.type, one.workload, one.message, one.commit.slice(0, 7)],
      ...one.participants.flatMap(({ name, condition, output }) => [name, condition, output]),
    ]),
    objects: those(name.objects, ({ title, health, message }) => [title, healthWord(health), message]),
    drift: those(name.drift, ({ text, open }) => ["Drift", open ? "Open" : "Corrected", text]),
    diagnostics: those(name.diagnostics, ({ severity, code, message, place }) => [severity, code, message, place]),
  };
}

function workloadTexts(workload: WorkloadView): readonly Text[] {
  const { key, health, availability, detail, notes, upgrade, overrides, waits, instances, lastChange } = workload;
  return [
    ...[key, healthWord(health), availability, detail, upgrade, ...notes, ...overrides, ...workload.drainFacts],
    ...waits.flatMap(({ message, code }) => [message, code]),
    ...instances.flatMap(({ name, role, node, revision, condition }) => [name, role, node, revision, condition]),
    ...(lastChange ? changeTexts(lastChange) : []),
  ];
}

function changeTexts({ commits, uncredited }: RolloutView): readonly Text[] {
  return [uncredited, ...commits.flatMap(({ id, subject, author }) => [id.slice(0, 7), subject, author])];
}
