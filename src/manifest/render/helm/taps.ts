// Helm cannot be told what to draw, and cannot say where a random value went. So in the private copy of a chart, each
// call of a function that answers differently each time is rewritten to ask the stand-in for the API server.

import { digest } from "../../../api/json.ts";

export const TAP = { apiVersion: "draws.pawl.dev/v1", kind: "Draw" } as const;

/** Their values can be given back to the chart as they are. */
export const DRAWS = ["randAlphaNum", "randAlpha", "randAscii", "randBytes", "uuidv4", "shuffle"];
export const NUMBERS = ["randNumeric", "randInt"];
export const SALTED = ["bcrypt", "htpasswd", "encryptAES"];
export const CERTIFICATES = ["genCA", "genSelfSignedCert", "genSignedCert"].flatMap((name) => [name, `${name}WithKey`]);
const OTHERS = ["genPrivateKey", "buildCustomCert", "now"];

const TAPPED = new Set([...DRAWS, ...NUMBERS, ...SALTED, ...CERTIFICATES, ...OTHERS, "keys"]);
const MENTION = new RegExp(`\\b(${[...TAPPED].join("|")})\\b`);

/** One call of such a function, as the stand-in hears of it. */
export type Call = readonly [name: string, site: string, ...args: unknown[]];

/** `dummy` asks in place of the function, with its arguments. `real` calls it, and offers the result for exchange. */
export type Tapping = "dummy" | "real";

// Raw strings, so that the text can stand inside a quoted string of a values file.
const ASK = ` | toJson | b32enc | lookup \`${TAP.apiVersion}\` \`${TAP.kind}\` \`\` | pluck \`value\` | first`;
const CONVERSIONS: Readonly<Record<string, string>> = {
  now: " | toDate `2006-01-02T15:04:05Z07:00`",
  randInt: " | int",
};

/** What takes the place of the function's name, and what follows its arguments. */
function rewriting(name: string, site: string, tapping: Tapping): readonly [head: string, tail: string] {
  // Go gives a map's keys in a random order, of which this is one.
  if (name === "keys") return [name, " | sortAlpha"];
  const [call, ask] = [`list \`${name}\` \`${site}\``, ASK + (CONVERSIONS[name] ?? "")];
  if (tapping === "dummy") return [call, ask];
  return DRAWS.includes(name) || name === "now" ? [name, ` | ${call}${ask}`] : [name, ""];
}

const TOKEN =
  /"[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*(?:\\.[^'\\]*)*'?|`[^`]*`?|\/\*[\s\S]*?(?:\*\/|$)|(?:\s-)?\}\}|[.$]?[\p{L}\d_]+|[()|]/gu;

/** The tokens of the action that begins at `start`, as far as they matter for where a command ends. */
function tokensOf(text: string, start: number): RegExpExecArray[] {
  const tokens: RegExpExecArray[] = [];
  TOKEN.lastIndex = start + 2;
  for (let token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    tokens.push(token);
    if (/^(\s-)?\}\}$/.test(token[0])) break;
  }
  return tokens;
}

/** The template with its calls rewritten. No line moves, so Helm's messages still name the right one. */
export function withTaps(file: string, text: string, tapping: Tapping): string {
  if (!MENTION.test(text)) return text;
  let [result, done] = ["", 0];
  const put = (at: number, length: number, words: string) => {
    result += text.slice(done, at) + words;
    done = at + length;
  };
  for (let start = text.indexOf("{{"); start >= 0; ) {
    const tokens = tokensOf(text, start);
    const end = tokens.at(-1)?.index ?? text.length;
    // What each open command waits to be followed by, innermost last.
    const tails = [""];
    let site: string | undefined;
    for (const { 0: token, index } of tokens) {
      if (token === "(") tails.push("");
      else if (token === ")" || token === "|" || index === end) {
        put(index, 0, tails.pop() ?? "");
        if (token === "|") tails.push("");
      } else if (TAPPED.has(token)) {
        site ??= digest([file, text.slice(start, end).replace(/[\s{-]/g, "")]);
        const [head, tail] = rewriting(token, site, tapping);
        const hasArguments = token !== "now" && token !== "uuidv4";
        put(index, token.length, hasArguments ? head : `(${head}${tail})`);
        if (hasArguments) tails.splice(-1, 1, tail);
      }
    }
    start = text.indexOf("{{", end);
  }
  return result + text.slice(done);
}
