import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { documentOf } from "./documents.ts";
import { pawl } from "./pawl.ts";

/** Runs `pawl init --daemon` in a work tree, and returns the objects that it wrote. */
export async function initDaemon(work: string, flags: string[]) {
  const { files, todo } = documentOf("init", await pawl(["init", "--daemon", "-o", "json", ...flags], { cwd: work }));
  const [access, deployment] = files.map(({ path }) =>
    parseAllDocuments(readFileSync(join(work, path), "utf8"), { version: "1.1" }).map((document) => document.toJS()),
  );
  return { access, deployment, todo };
}
