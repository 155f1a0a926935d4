import { quote } from "./report.ts";

/** The candidate that `word` most likely is a misspelling of. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.min(3, Math.max(1, Math.floor(word.length / 3))) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - word.length) >= least) continue;
    const distance = editDistance(word.toLowerCase(), candidate.toLowerCase());
    if (distance < least) [best, least] = [candidate, distance];
  }
  return best;
}

/** A sentence to append: the likely spelling, or else the choices if they are few. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const choices = [...new Set(candidates)];
  const match = closest(word, choices);
  if (match !== undefined) return ` Did you mean ${quote(match)}?`;
  return choices.length > 0 && choices.length <= 10 ? ` Use ${alternatives(choices)}.` : "";
}

export function alternatives(choices: readonly string[]): string {
  const quoted = choices.map(quote);
  return quoted.length > 1 ? `${quoted.slice(0, -1).join(", ")} or ${quoted.at(-1)}` : quoted.join("");
}

/** Insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(left: string, right: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: right.length + 1 }, (_, index) => index);
  for (let i = 1; i <= left.length; i++) {
    const row = [i];
    for (let j = 1; j <= right.length; j++) {
      const swapped = left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1];
      row[j] = Math.min(
        (previous[j] ?? Infinity) + 1,
        (row[j - 1] ?? Infinity) + 1,
        (previous[j - 1] ?? Infinity) + (left[i - 1] === right[j - 1] ? 0 : 1),
        swapped ? (older[j - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    [older, previous] = [previous, row];
  }
  return previous[right.length] ?? 0;
}
