import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** The licence of each package that one of these files belongs to, as most licences ask of whoever ships a copy. */
export function noticesFor(root, files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].map((relative) => {
    const folder = resolve(root, relative);
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[sc]e|copying|notice)/i.test(entry.name))
      .map((entry) => readFileSync(join(folder, entry.name), "utf8").trim());
    if (texts.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled.`);
    const stated = `By ${author?.name ?? author ?? "its authors"}. Its package names this licence, and has no text of it.`;
    return `${name} ${version}${license ? ` (${license})` : ""}\n\n${texts.join("\n\n") || stated}\n`;
  });
  const heading = "pawl's bundle contains these packages.\n";
  return [heading, ...new Set(notices.sort())].join(`\n${"-".repeat(80)}\n\n`);
}
