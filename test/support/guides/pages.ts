import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../pawl.ts";

const FENCE = /^( *)```(\w*)\n([\s\S]*?)^\1```$/gm;

/** The Markdown files under a folder, by their paths from the root. */
function pagesIn(folder) {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".md")).map((name) => join(folder, name));
}

export const PAGES = ["README.md", ...pagesIn("docs"), ...["examples", "profiles", "test/support"].flatMap(pagesIn)];

export function read(path) {
  return readFileSync(join(ROOT, path), "utf8");
}

export const guide = (name: string) => read(`docs/guides/${name}.md`);

/** A page's code blocks. A comment on a line of its own counts as one, in the language "comment". */
export function blocksOf(markdown) {
  const found = markdown.matchAll(new RegExp(`${FENCE.source}|^ *<!-- (.+) -->$`, "gm"));
  return [...found].map(([, indent, language, text, comment]) =>
    comment
      ? { language: "comment", text: comment }
      : { language, text: text.replace(new RegExp(`^${indent}`, "gm"), "") },
  );
}

export function proseOf(markdown) {
  return markdown.replace(FENCE, "");
}

/** A command line's words, without their quotes or a comment. */
export function wordsOf(line) {
  const words = line.replace(/\s+#.*/, "").match(/"[^"]*"|\S+/g) ?? [];
  return words.map((word) => word.replace(/^"(.*)"$/, "$1"));
}
