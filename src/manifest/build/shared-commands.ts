// A Profile says once what its hooks begin with, such as logging in.
import type { Hook, ProfileSpec } from "../../api/generated/profile.ts";
import { own } from "../../api/json.ts";
import type { Values } from "./parameters.ts";

export const SCRIPT = "$(script)";

/** The name of the shared command that a hook's first word stands for. */
export function sharedName(word = ""): string | undefined {
  return /^\$\(run\.([^()]*)\)$/.exec(word)?.[1];
}

export function takesScript(words: readonly string[] = []): boolean {
  return words.some((word) => word.includes(SCRIPT));
}

/** Whether these values give a hook or a shared command what its `onlyWith` asks for. */
export function applies({ onlyWith }: ProfileSpec, name: string, values: Values): boolean {
  const isGiven = (parameter: string): boolean => {
    const value = own(values, parameter);
    return typeof value === "number" ? value !== 0 : Boolean(value?.length);
  };
  return own(onlyWith, name)?.some(isGiven) ?? true;
}

/** The hook with its shared commands spelt out. Parameters are still to be filled in. */
export function withShared(hook: Hook, spec: ProfileSpec, values: Values): Hook {
  const { exec, until } = hook;
  return {
    ...hook,
    ...(exec && { exec: { ...exec, command: spell(exec.command, spec, values) } }),
    ...(until && { until: withShared(until, spec, values) }),
  };
}

function spell(command: readonly string[], spec: ProfileSpec, values: Values): string[] {
  const [first, ...rest] = command;
  const name = sharedName(first);
  const words = name === undefined ? undefined : own(spec.commands, name);
  if (name === undefined || !words) return [...command];
  if (!applies(spec, name, values)) return rest;
  if (!takesScript(words)) return [...words, ...rest];
  const [script = "", ...more] = rest;
  return [...words.map((word) => word.split(SCRIPT).join(script)), ...more];
}
