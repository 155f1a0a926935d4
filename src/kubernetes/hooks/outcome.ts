import type { HookCall } from "../../api/action.ts";
import type { Outcome } from "../../api/cluster.ts";
import { own } from "../../api/json.ts";
import type { Hide } from "../secrecy.ts";
import type { HookResult } from "./output.ts";

const MAX_FAILURE_CHARACTERS = 2_000;

/**
 * What may be told of a hook's run. Its `output` expression meets the text as it was printed, since a mask could spoil
 * the match. `masking` reads Secrets, so the answers that a quiet cluster gives all day do without it.
 */
export async function hookOutcome(
  call: HookCall,
  { ending, printed, impossible, unheard }: HookResult,
  roles: readonly string[],
  masking: () => Promise<Hide>,
): Promise<Outcome> {
  const match = ending === undefined && (call.output === undefined ? [] : new RegExp(call.output, "m").exec(printed));
  const found = match ? (match[1] ?? printed.trim()) : undefined;
  const value = found === undefined ? undefined : (own(call.values, found) ?? found);
  const onlyPasses = call.hook === "healthy" || call.hook === "clusterHealthy" || call.part === "files";
  if (value !== undefined && (onlyPasses || (call.hook === "role" && roles.includes(value)))) {
    const output = call.verbose && (await masking())(printed, { short: true });
    return { status: "done", value: onlyPasses ? "" : value, ...(output && { output }) };
  }

  const hide = await masking();
  const output = hide(printed, { short: true });
  if (ending !== undefined) {
    const failure = describeFailure(/^(exit code|HTTP) \d+$/.test(ending) ? ending : hide(ending), output);
    return impossible ? { status: "refused", output: failure } : { status: "failed", output: failure, unheard };
  }
  if (value === undefined) return { status: "done", output };
  if (call.hook !== "memberId") return { status: "done", output, value: hide(value, { short: true }) };
  // A masked id would name the wrong member. One made from the member's name is no secret, even if a Secret has that too.
  const publicWords = [call.subject, ...call.subject.split("-").filter((word) => word.length > 3)];
  const rest = publicWords.reduce((text, word) => text.replaceAll(word, "\n"), value);
  if (hide(rest) === rest) return { status: "done", value };
  return {
    status: "failed",
    output: `its value would be recorded, and may hold a Secret's; narrow its output: ${output}`,
  };
}

/** How it ended, and the last of what it printed. */
function describeFailure(ending: string, printed: string): string {
  const text = printed.trim();
  if (text === "") return ending;
  return `${ending}: ${text.length > MAX_FAILURE_CHARACTERS ? `…${text.slice(-MAX_FAILURE_CHARACTERS)}` : text}`;
}
