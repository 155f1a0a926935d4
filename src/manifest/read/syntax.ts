import type { YAMLError } from "yaml";

// The parser's own messages quote the source, which may be a Secret's, so none of them is passed on.
const MESSAGES: Partial<Record<YAMLError["code"], string>> = {
  BAD_ALIAS: "An anchor or alias has no name. Quote a value that starts with & or *.",
  BAD_DQ_ESCAPE: "A double-quoted string has an unknown escape. Double the backslash, or use single quotes.",
  BAD_INDENT: "The indentation does not match the lines above, or a bracket is not closed.",
  BAD_SCALAR_START: "A value starts with a character that YAML reserves. Quote it.",
  BLOCK_AS_IMPLICIT_KEY: 'A map starts inside a value. Check the indentation, and quote a value that has ": ".',
  BLOCK_IN_FLOW: "An indented block stands inside brackets. Check for a missing comma or bracket.",
  KEY_OVER_1024_CHARS: "A key is longer than 1024 characters.",
  MISSING_CHAR: "Something is missing here: a closing quote or bracket, a comma, or a colon and a space after a key.",
  MULTILINE_IMPLICIT_KEY: "A key runs over several lines. Check the indentation, and for a colon and a space after it.",
  TAG_RESOLVE_FAILED: "A value starts with a tag that cannot be read. Quote a value that starts with !.",
};

/** The code and message for a parser's error on `line`. */
export function explainSyntax(error: YAMLError, line: string): readonly [code: string, message: string] {
  if (error.code === "TAB_AS_INDENT" || /^ *\t/.test(line)) {
    return ["TabIndent", "The line is indented with a tab. YAML takes only spaces."];
  }
  if (line.includes("\u00a0")) return ["InvalidYaml", "The line has a no-break space. Use plain spaces."];
  if (line.startsWith("```")) return ["InvalidYaml", "The line is a Markdown code fence. Remove it."];
  if (/^\s*\/[/*]/.test(line)) return ["InvalidYaml", "Neither YAML nor JSON has comments that start with a slash."];
  if (/\{\{[-\s.$]/.test(line)) return TEMPLATE;
  return ["InvalidYaml", MESSAGES[error.code] ?? "This is not valid YAML. Check the indentation, quotes and brackets."];
}

export const TEMPLATE = [
  "Template",
  "This looks like a Helm or Go template, outside any chart. Put it in a chart, or quote the value.",
] as const;
