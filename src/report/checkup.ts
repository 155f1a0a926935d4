import type { Checkup, HookAnswer, InstanceCheckup, ProgramCheck } from "../api/checkup.ts";
import { keyOf } from "../api/names.ts";
import { shorten } from "../status/plain-text.ts";
import { aligned, indented, type Line, page, type Style, toned } from "./style.ts";

const PASSING_OUTPUT = 70;
const FAILING_OUTPUT = 400;

export function checkupText(checkups: readonly Checkup[], style: Style): string {
  return page(checkups.map(linesOf), style);
}

function linesOf(checkup: Checkup): readonly Line[] {
  const { instances, programs, gate, ungatedDrains } = checkup;
  const header = ["POD", "HOOK", "RESULT", "TIME", "OUTPUT"].map((title) => toned("dim", title));
  const found = [...new Set(programs.filter(({ state }) => state === "found").map(({ hook }) => hook))].filter((hook) =>
    programs.every((one) => one.hook !== hook || one.state === "found"),
  );
  const verdict: readonly Line[] = gate.open
    ? [[toned("green", `An instance could go down now. ${gate.instance} would be the first.`)]]
    : [[toned("red", "No instance could go down now:")], ...indented(gate.waits.map(({ message }) => [message]))];
  return [
    [toned("bold", keyOf(checkup))],
    ...indented([
      ...(instances.length > 0
        ? aligned([header, ...instances.flatMap(rowsOf)], { headed: true })
        : [["It has no Pods."]]),
      ...(found.length > 0 ? [[`The programs of these hooks exist: ${found.join(", ")}.`]] : []),
      ...programs.flatMap(programLine),
      ...(ungatedDrains ? [[toned("yellow", `Node drains do not pass the gate: ${ungatedDrains}.`)]] : []),
      ...verdict,
    ]),
  ];
}

function rowsOf({ pod, ready, problem, hooks }: InstanceCheckup): readonly Line[] {
  if (hooks.length > 0) return hooks.map((answer, index) => [index === 0 ? pod : "", ...cellsOf(answer)]);
  return [[pod, "", ready ? toned("green", "ready") : toned("red", "not ready"), "", problem ?? ""]];
}

function cellsOf({ hook, ok, value, output, milliseconds }: HookAnswer): Line {
  const said = shorten(output.replace(/\s+/g, " "), ok ? PASSING_OUTPUT : FAILING_OUTPUT);
  return [hook, ok ? toned("green", value || "passes") : toned("red", "fails"), `${milliseconds} ms`, said];
}

function programLine({ hook, program, pod, state, message }: ProgramCheck): readonly Line[] {
  switch (state) {
    case "found":
      return [];
    case "missing":
      return [[toned("red", `The ${hook} hook would fail: ${pod} has no program ${program}.`)]];
    case "invalid":
      return [[toned("red", `The ${hook} hook would fail in ${pod}: ${message}`)]];
    case "unchecked":
      return [[toned("yellow", `The ${hook} hook needs ${program}, which was not checked: ${message}.`)]];
  }
}
