import type { Probe, ProfileSpec } from "../../api/generated/profile.ts";
import { own } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { parametersIn } from "../build/parameters.ts";
import { SCRIPT, sharedName, takesScript } from "../build/shared-commands.ts";
import { quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";

/** The words of a Profile's shared commands, each with its pointer. */
export function sharedTexts({ commands = {} }: ProfileSpec): (readonly [pointer: string, text: string])[] {
  return Object.entries(commands).flatMap(([name, words = []]) =>
    words.map((word, index) => [`${pointerTo("/spec/commands", name)}/${index}`, word] as const),
  );
}

export function checkOnlyWith(
  { onlyWith = {}, commands = {}, hooks = {}, parameters }: ProfileSpec,
  report: Report,
): void {
  const names = [...Object.keys(hooks), ...Object.keys(commands)];
  for (const [name, needed = []] of Object.entries(onlyWith)) {
    const pointer = pointerTo("/spec/onlyWith", name);
    if (!names.includes(name)) {
      report(pointer, "UnknownHook", `This Profile has no hook or command ${quote(name)}.${suggestion(name, names)}`);
    } else if (takesScript(own(commands, name))) {
      report(pointer, "InvalidValue", `${name} takes a script, which cannot run without it. Name its hooks here.`);
    }
    for (const [index, one] of needed.entries()) {
      if (own(parameters, one)) continue;
      const message = `This Profile has no parameter ${quote(one)}.${suggestion(one, Object.keys(parameters ?? {}))}`;
      report(`${pointer}/${index}`, "UnknownParameter", message);
    }
  }
}

/** Checks how a hook begins with a shared command, if it does. */
export function checkSharedUse(spec: ProfileSpec, { exec }: Probe, at: string, report: Report): void {
  const [[first, second] = [], pointer] = [exec?.command, `${at}/exec/command`];
  const name = sharedName(first);
  if (name === undefined) return;
  const words = own(spec.commands, name);
  if (!words) {
    const hint = suggestion(name, Object.keys(spec.commands ?? {})) || " Add it to spec.commands.";
    report(`${pointer}/0`, "UnknownVariable", `This Profile has no command ${quote(name)}.${hint}`);
  } else if (second === undefined && (takesScript(words) || own(spec.onlyWith, name))) {
    const why = takesScript(words) ? `has ${SCRIPT}, so the script` : "may be left out, so a command";
    report(`${pointer}/0`, "MissingField", `${name} ${why} must follow it.`);
  } else if (takesScript(words) && /^\S*$/.test(second ?? "")) {
    // A script of several words is checked like any other.
    for (const key of parametersIn(second ?? "").filter((one) => own(spec.parameters, one)?.type !== "integer"))
      report(`${pointer}/1`, "MisplacedParameter", `${key} is text, which would run as code in the script of ${name}.`);
  }
}
