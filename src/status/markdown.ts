import { count, safeLine, safeText } from "./plain-text.ts";

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/**
 * A forge looks for mentions, issue numbers, addresses and emoji after it has rendered Markdown, where an escape no
 * longer helps. These are the places at which a zero-width space breaks them up.
 */
const LINKED = /@(?!sha256:)|(?<![a-z0-9])@|#(?=\d)|\bGH-(?=\d)|:(?=\/\/|[\w+-]+:)|www(?=\.)/gi;
const BREAK = "\u200b";

const MAX_INLINE = 1000;

/** Anyone's text as it reads, on one line, for a paragraph, list item, heading or table cell. */
export function text(raw: string): string {
  return safeLine(raw, MAX_INLINE)
    .replace(LINKED, `$&${BREAK}`)
    .replace(/[\\`*_[\]|~$#]|^[-+=:]/g, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2")
    .replace(/[&<>]/g, (character) => ENTITIES[character] ?? character)
    .replaceAll(BREAK, "&#8203;");
}

/** Backticks cannot hold everything, least of all in a table, so the rest gets the HTML element. */
export function code(raw: string): string {
  const line = safeLine(raw, MAX_INLINE);
  if (line === "") return "";
  return /[`|\\<]/.test(line) ? `<code>${text(raw)}</code>` : `\`${line}\``;
}

/** For the inside of an HTML block, where Markdown's escapes do not apply. */
export function htmlCode(raw: string): string {
  return `<code>${safeLine(raw, MAX_INLINE).replace(/[&<>]/g, (character) => ENTITIES[character] ?? character)}</code>`;
}

export function fenced(language: string, lines: readonly string[]): string {
  const body = safeText(lines.join("\n"));
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** The functions below take Markdown, in which users' text is already escaped. Given nothing, they return nothing. */
export function bullets(items: readonly string[], limit = Number.POSITIVE_INFINITY): string {
  const more = items.length > limit ? [`… and ${items.length - limit} more`] : [];
  return [...items.slice(0, limit), ...more].map((item) => `- ${item}`).join("\n");
}

/** A column with nothing in it is left out. */
export function table(
  headings: readonly string[],
  rows: readonly (readonly string[])[],
  limit = Number.POSITIVE_INFINITY,
): string {
  if (rows.length === 0) return "";
  const shown = rows.slice(0, limit);
  const used = headings.map((_, column) => shown.some((row) => row[column]));
  const line = (cells: readonly string[]) => `| ${cells.filter((_, column) => used[column]).join(" | ")} |`;
  const lines = shown.length > 0 ? [headings, headings.map(() => "---"), ...shown].map(line) : [];
  return blocks(lines.join("\n"), rows.length > limit && `… and ${count(rows.length - limit, "more row")}.`);
}

export function alert(kind: "NOTE" | "WARNING" | "CAUTION", body: string): string {
  return body && `> [!${kind}]\n${body.replace(/^/gm, "> ").replace(/^> $/gm, ">")}`;
}

export function section(heading: string, body: string): string {
  return body && `${heading}\n\n${body}`;
}

export function blocks(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter((part) => part).join("\n\n");
}

/** What a link to this heading has after its `#`. */
export function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
}
