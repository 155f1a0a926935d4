import { type Diagnostic, type Origin, type Place, placeOf } from "../../api/diagnostic.ts";
import { pointerKeys } from "../../api/pointer.ts";

/** Records a fault of one manifest, at a JSON pointer into it. */
export type Report = (pointer: string, code: string, message: string, severity?: Diagnostic["severity"]) => void;

export function reporter(origin: Origin, diagnostics: Diagnostic[]): Report {
  return (pointer, code, message, severity = "error") => {
    diagnostics.push({ severity, code, message, ...placeOf(origin, pointer) });
  };
}

export function fileError(file: string, code: string, message: string): Diagnostic {
  return { severity: "error", code, message, file };
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === "error");
}

/** The hooks of a profile all stand at one line, where one slip would be reported for each. */
export function withoutRepeats(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return [...new Map(diagnostics.map((each) => [`${each.file} ${each.line} ${each.message}`, each])).values()];
}

export function describePlace({ file, line }: Place): string {
  return `${file}:${line}`;
}

export function declaredTwice(what: string, first: Place, second: Place): Diagnostic {
  const message = `${what} is declared twice: at ${describePlace(first)} and at ${describePlace(second)}. Keep one.`;
  return { severity: "error", code: "DuplicateObject", message, ...placeOf(second, "") };
}

/** `/spec/pools/0/name` as `spec.pools[0].name`. */
export function fieldName(pointer: string): string {
  const parts = pointerKeys(pointer).map((key) => (/^[A-Za-z_$][\w$-]*$/.test(key) ? `.${key}` : `[${clip(key)}]`));
  return parts.join("").replace(/^\./, "");
}

/** A user's text, on one line and of bounded length. */
export function quote(text: string): string {
  return `"${clip(text)}"`;
}

function clip(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text).slice(1, -1);
}

/** Calls back for each item whose name an earlier one has. */
export function forEachRepeat(names: readonly string[], found: (name: string, index: number) => void): void {
  const seen = new Set<string>();
  names.forEach((name, index) => {
    if (seen.has(name)) found(name, index);
    seen.add(name);
  });
}
