import page from "../../../docs/stalls.md";
import type { Help } from "../../status/index.ts";
import { anchorOf } from "../../status/markdown.ts";

/** What the manual's page on stalls says of each code. The page is bundled, so that the two cannot disagree. */
export function helpByCode(): ReadonlyMap<string, Help> {
  const help = new Map<string, Help>();
  let anchor = "";
  for (const line of page.split(/\r?\n/)) {
    if (line.startsWith("## ")) anchor = anchorOf(line.slice(3));
    if (!line.startsWith("| `")) continue;
    const [codes = "", cause = "", action] = line.split("|").slice(1, -1).map(plainText);
    for (const code of codes.split(", ")) help.set(code, { cause, action, page: `docs/stalls.md#${anchor}` });
  }
  return help;
}

function plainText(cell: string): string {
  return cell
    .replace(/\[([^\]]*)\]\([^)]*\)/g, "$1")
    .replaceAll("`", "")
    .trim()
    .replace(/\.$/, "");
}
