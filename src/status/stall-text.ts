import { canonicalJson, type Json } from "../api/json.ts";
import type { FieldChange } from "../api/path.ts";
import type { AppliedElsewhere } from "../api/standstill.ts";
import type { Stall } from "./document.ts";
import { shorten } from "./plain-text.ts";
import { describeCommit } from "./rollout-text.ts";
import { shortCommit } from "./wording.ts";

const LONGEST_VALUE = 120;

/** One thing that is told of a stall. Its text may be anyone's, and whoever shows it escapes it. */
export interface StallFact {
  readonly label: string;
  readonly text: string;
  /** A command or a field, which is shown exactly. */
  readonly literal?: true;
  readonly commit?: string;
  /** The page of the manual that the text ends by naming. */
  readonly page?: string;
}

type Facts = readonly (StallFact | false | "" | undefined)[];

/** The same facts in the terminal, on the dashboard and the page, in a notification and in an Event. */
export function stallFacts(stall: Stall): readonly StallFact[] {
  const { pod, applied, help } = stall;
  const page = help?.page ?? "docs/stalls.md";
  // No commit would take back what another tool has applied.
  const action = applied && help?.action?.includes("revert") ? undefined : help?.action;
  const facts: Facts = [
    { label: "Why", text: stall.message },
    pod && { label: "Pod", text: `${pod.name}${pod.node ? ` on ${pod.node}` : ""}: ${pod.reason}` },
    ...(applied ? appliedFacts(applied) : []),
    ...(applied && !stall.commits?.length ? [] : commitFacts(stall)),
    {
      label: stall.code,
      text: help ? `${[help.cause, action].filter(Boolean).join(". ")} (${page})` : `see ${page}`,
      page,
    },
  ];
  return facts.filter((fact) => typeof fact === "object");
}

function appliedFacts({ by, changes, undo }: AppliedElsewhere): Facts {
  return [
    { label: "Applied by", text: `${by}, and not by a commit` },
    ...changes.map(changeFact),
    changes.length === 0 && { label: "Changed", text: "a variable, command or annotation, whose value is not shown" },
    { label: "To undo", text: undo, literal: true },
  ];
}

function commitFacts({ commits, changes = [], lastGood, heal }: Stall): Facts {
  return [
    ...changes.map(changeFact),
    ...(commits ?? []).map((one) => ({ label: "Commit", text: describeCommit(one), commit: one.id })),
    commits?.length === 0 && { label: "Commit", text: "none has changed it since it was last well" },
    lastGood && { label: "Last good", text: shortCommit(lastGood), commit: lastGood },
    heal && { label: "To undo", text: heal, literal: true },
  ];
}

function changeFact(change: FieldChange): StallFact {
  return { label: "Changed", text: describeChange(change), literal: true };
}

export function stallLines(stall: Stall): readonly string[] {
  return stallFacts(stall).map(({ label, text }) => `${label}: ${text}`);
}

function describeChange({ path, before, after, hidden }: FieldChange): string {
  const show = (value: Json | undefined) =>
    value === undefined ? "(none)" : shorten(typeof value === "string" ? value : canonicalJson(value), LONGEST_VALUE);
  return hidden ? `${path} (content not shown)` : `${path}: ${show(before)} → ${show(after)}`;
}
