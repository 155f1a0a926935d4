// A parameter's value is escaped for the place that it goes to, so that it stays text there.
import type { Hook, Http, Parameter, Rule } from "../../api/generated/profile.ts";
import { own } from "../../api/json.ts";

export type Value = NonNullable<Parameter["default"]>;
export type Values = Readonly<Record<string, Value>>;

const REFERENCE = /\$\(with\.([^()]*)\)/g;

export function parametersIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].map(([, name = ""]) => name);
}

export function referenceTo(name: string): string {
  return `$(with.${name})`;
}

export function typeOfValue(value: Value): Parameter["type"] {
  return Array.isArray(value) ? "list" : typeof value === "number" ? "integer" : "string";
}

const inPattern = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const inJsonString = (text: string) => JSON.stringify(text).slice(1, -1);

function fill(text: string, values: Values, escaped = (plain: string) => plain): string {
  return text.replace(REFERENCE, (_, name: string) => escaped(String(own(values, name))));
}

/** The value itself, with its type, if the text is one reference and nothing else. */
function whole(text: string, values: Values): Value | undefined {
  const [name] = parametersIn(text);
  return name !== undefined && text === referenceTo(name) ? own(values, name) : undefined;
}

/** `container` is for the commands that name none. */
export function fillHook(hook: Hook, values: Values, container: string | undefined): Hook {
  const { exec, http, output, until } = hook;
  const words = (word: string) => [whole(word, values) ?? fill(word, values)].flat().map(String);
  return {
    ...hook,
    ...(exec && { exec: { ...(container && { container }), ...exec, command: exec.command.flatMap(words) } }),
    ...(http && { http: fillRequest(http, values) }),
    ...(output !== undefined && { output: fill(output, values, inPattern) }),
    ...(until && { until: fillHook(until, values, container) }),
  };
}

function fillRequest(http: Http, values: Values): Http {
  const { port, path, headers, body } = http;
  const given = whole(String(port), values);
  const filled = Object.entries(headers ?? {}).map(([name, text = ""]) => [name, fill(text, values)]);
  return {
    ...http,
    port: typeof port === "number" ? port : typeof given === "number" ? given : fill(port, values),
    ...(path !== undefined && { path: fill(path, values, encodeURIComponent) }),
    ...(headers && { headers: Object.fromEntries(filled) }),
    ...(body !== undefined && { body: fill(body, values, inJsonString) }),
  };
}

/** A rule about something that the Workload has not named is left out. */
export function fillRules(rules: readonly Rule[], values: Values): Rule[] {
  return rules
    .filter(({ path }) => parametersIn(path).every((name) => own(values, name) !== ""))
    .map((rule) => ({ ...rule, path: fill(rule.path, values) }));
}
