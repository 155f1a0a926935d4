import type { Workload } from "../../api/desired.ts";
import type { Hook, Parameter, Probe, ProfileSpec } from "../../api/generated/profile.ts";
import { own } from "../../api/json.ts";
import { pointerTo } from "../../api/pointer.ts";
import { parametersIn, referenceTo, typeOfValue, type Value } from "../build/parameters.ts";
import { conductOf, type Profile, type ProfileUser, parametersOf } from "../build/profile.ts";
import { SCRIPT, sharedName } from "../build/shared-commands.ts";
import { toWorkload } from "../build/workload.ts";
import { quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { checkHooks, checkHookVariables, textsOf } from "./hooks.ts";
import { checkRules } from "./rules.ts";
import { checkOnlyWith, checkSharedUse, sharedTexts } from "./shared-commands.ts";

const TYPE_NAMES = { string: "text", integer: "a whole number", list: "a list" };

/** Each has one word, so that the arguments of a command keep their places. */
const SAMPLES = { string: "x", integer: 1, list: ["x"] };

/** What is wrong with a Profile whichever Workload uses it. */
export function checkProfile({ name, origin, spec }: Profile, report: Report): void {
  const parameters = parametersOf(spec);
  for (const [key, { type, default: fallback }] of parameters) {
    const pointer = pointerTo("/spec/parameters", key);
    if (!/^[A-Za-z]\w*$/.test(key)) {
      report(pointer, "InvalidValue", `A parameter's name is letters, digits and underscores, not ${quote(key)}.`);
    }
    if (fallback !== undefined) checkType(key, fallback, type, `${pointer}/default`, report);
  }
  for (const [pointer, text] of allTexts(spec)) {
    for (const key of parametersIn(text)) checkReference(spec, key, text, pointer, report);
  }

  checkOnlyWith(spec, report);
  for (const [pointer, probe] of allProbes(spec)) checkSharedUse(spec, probe, pointer, report);
  for (const [pointer, text] of sharedTexts(spec)) checkHookVariables(text.replaceAll("$(with.", ""), pointer, report);

  // One word stands for each shared command too.
  const used = allProbes(spec).flatMap(([, { exec }]) => sharedName(exec?.command[0]) ?? []);
  const commands = Object.fromEntries(used.map((key) => [key, ["x"]]));
  const values = Object.fromEntries(parameters.map(([key, { type }]) => [key, SAMPLES[type]]));
  const sample = conductOf({ ...spec, commands, onlyWith: {} }, values);
  // A Workload with no Pods of its own leaves out the checks that need a template.
  const written = { metadata: { name }, spec: { ...sample, statefulSet: name } };
  const workload: Workload = toWorkload({ written, body: {} }, origin, "");
  checkHooks(workload, sample, report);
  checkRules(workload, [], report);
}

function allProbes({ hooks = {} }: ProfileSpec): (readonly [pointer: string, probe: Probe])[] {
  return Object.entries(hooks).flatMap(([name, hook]: [string, Hook]) => [
    [`/spec/hooks/${name}`, hook] as const,
    ...(hook.until ? [[`/spec/hooks/${name}/until`, hook.until] as const] : []),
  ]);
}

function allTexts(spec: ProfileSpec): (readonly [pointer: string, text: string])[] {
  return [
    ...sharedTexts(spec),
    ...allProbes(spec).flatMap(([pointer, probe]) =>
      [...textsOf(probe), ["/http/port", String(probe.http?.port)] as const].map(
        ([below, text]) => [pointer + below, text] as const,
      ),
    ),
    ...(spec.rollout?.rules ?? []).map(({ path }, index) => [`/spec/rollout/rules/${index}/path`, path] as const),
  ];
}

function checkReference(spec: ProfileSpec, name: string, text: string, pointer: string, report: Report): void {
  const type = own(spec.parameters, name)?.type;
  const isArgument = /(\/exec\/command|^\/spec\/commands\/[^/]+)\/\d+$/.test(pointer);
  if (type === undefined) {
    const hint = suggestion(name, Object.keys(spec.parameters ?? {})) || " Add it to spec.parameters.";
    report(pointer, "UnknownParameter", `This Profile has no parameter ${quote(name)}.${hint}`);
  } else if (type === "list" && !(isArgument && text === referenceTo(name))) {
    report(pointer, "MisplacedParameter", `${name} is a list, so it can only be a whole argument of a command.`);
  } else if (type === "string" && isArgument && (/[\s;|&<>`'"]/.test(text) || text.includes(SCRIPT))) {
    const message = `${name} is text, which a script would run as code. Pass it as an argument of its own, as in [sh, -c, 'echo "$1"', sh, ${referenceTo(name)}].`;
    report(pointer, "MisplacedParameter", message);
  }
}

function checkType(name: string, value: Value, type: Parameter["type"], pointer: string, report: Report): void {
  const actual = typeOfValue(value);
  if (actual === type) return;
  const hints = {
    string: actual === "integer" ? " Put it in quotes." : "",
    integer: /^\d+$/.test(String(value)) && actual === "string" ? " Remove the quotes." : "",
    list: " Put it in brackets.",
  };
  report(pointer, "WrongType", `${name} must be ${TYPE_NAMES[type]}, not ${TYPE_NAMES[actual]}.${hints[type]}`);
}

/** Whether what a Workload asks of its profile fits it. */
export function checkUse({ use }: ProfileUser, { name, spec }: Profile, report: Report): void {
  const { with: given = {}, without = [] } = use;
  const ports = allTexts(spec).flatMap(([pointer, text]) => (pointer.endsWith("/http/port") ? parametersIn(text) : []));
  const known = Object.keys(spec.parameters ?? {});
  for (const [key, value = ""] of Object.entries(given)) {
    const [pointer, parameter] = [pointerTo("/spec/profile/with", key), own(spec.parameters, key)];
    if (!parameter) {
      const hint = known.length > 0 ? suggestion(key, known) : " It takes none.";
      report(pointer, "UnknownParameter", `Profile ${name} has no parameter ${quote(key)}.${hint}`);
      continue;
    }
    checkType(key, value, parameter.type, pointer, report);
    // Where the default has one of pawl's variables, the parameter differs from instance to instance.
    const plain = String(parameter.default).includes("$(PAWL_") ? String(value).replace(/\$\(PAWL_\w+\)/g, "") : value;
    if (/\$\(|\p{Cc}|\p{Cs}/u.test(String(plain))) {
      report(pointer, "InvalidValue", `${key} is one line of plain text, with no "$(": nothing in it is expanded.`);
    }
    if (ports.includes(key) && typeof value === "number" && (value < 1 || value > 65_535)) {
      report(pointer, "InvalidValue", `${key} is a port, so it must be from 1 to 65535.`);
    }
  }
  for (const [key, parameter] of parametersOf(spec)) {
    if (parameter.default !== undefined || own(given, key) !== undefined) continue;
    const message = `Profile ${name} needs ${quote(key)}. Write profile: {name: ${name}, with: {${key}: …}}.`;
    report("/spec/profile/with", "MissingParameter", message);
  }
  const hooks = Object.keys(spec.hooks ?? {});
  for (const [index, hook] of without.entries()) {
    if (hooks.includes(hook)) continue;
    const message = `Profile ${name} has no hook ${quote(hook)}.${suggestion(hook, hooks)}`;
    report(`/spec/profile/without/${index}`, "UnknownHook", message);
  }
}
