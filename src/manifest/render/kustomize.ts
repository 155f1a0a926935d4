import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { promisify } from "node:util";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { MAX_FILE_BYTES, MAX_RENDER_SECONDS } from "../findings/limits.ts";
import { fileError, hasErrors } from "../findings/report.ts";
import type { Folders } from "../read/folders.ts";
import { decodeText } from "../read/text.ts";
import { readYaml } from "../read/yaml.ts";
import { gather, type Kustomization } from "./kustomization.ts";
import type { Rendering } from "./renderer.ts";

const PROGRAMS = [
  ["kustomize", "build"],
  ["kubectl", "kustomize"],
] as const;

/** The renderings of the kustomizations in these folders. A base is applied only through its overlays. */
export async function kustomizations(repository: Folders, folders: readonly string[]): Promise<Rendering[]> {
  const gathered = await Promise.all(folders.map((folder) => gather(repository, folder)));
  // Two that include each other are left for kustomize to refuse.
  const outermost = gathered.filter(
    (inner) => !gathered.some((outer) => outer.folders.has(inner.folder) && !inner.folders.has(outer.folder)),
  );
  return outermost.map((kustomization) => {
    const { file, diagnostics, component } = kustomization;
    const unused = "Skipped: no kustomization here uses this component.";
    return {
      file,
      diagnostics: component ? [{ severity: "notice", code: "UnusedComponent", message: unused, file }] : diagnostics,
      fingerprint: fingerprint(kustomization),
      run: async () => (component ? new Uint8Array() : build(kustomization)),
    };
  });
}

/** Runs the real kustomize on a private copy of just the files that the kustomization names. */
async function build(kustomization: Kustomization): Promise<Uint8Array | Diagnostic[]> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-kustomize-")));
  try {
    copy(kustomization, root);
    for (const [program, verb] of PROGRAMS) {
      try {
        const { stdout } = await promisify(execFile)(program, [verb, join(root, kustomization.folder)], {
          encoding: "buffer",
          // Relative entries would let a file of the repository stand in for a program.
          env: {
            PATH: process.env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter),
            HOME: join(root, ".git"),
          },
          maxBuffer: MAX_FILE_BYTES,
          timeout: MAX_RENDER_SECONDS * 1000,
        });
        return stdout;
      } catch (error) {
        const { code, killed, stderr } = error as { code?: string | number; killed?: boolean; stderr?: Buffer };
        if (code === "ENOENT") continue;
        const limit = `It went over the limit of ${MAX_RENDER_SECONDS} seconds or ${MAX_FILE_BYTES / 2 ** 20} MiB.`;
        const overran = killed || code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
        return explain(
          kustomization,
          overran
            ? limit
            : String(stderr ?? code)
                .replaceAll(`${root}/`, "")
                .replaceAll(root, "."),
        );
      }
    }
    const message = "Rendering this needs kustomize or kubectl, and neither is on PATH.";
    return [fileError(kustomization.file, "KustomizeMissing", message)];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

function copy({ files, links }: Kustomization, root: string): void {
  const place = (path: string) => {
    const target = join(root, path);
    if (relative(root, target).startsWith("..")) throw new Error(`${path} is outside the repository`);
    mkdirSync(dirname(target), { recursive: true });
    return target;
  };
  for (const [path, bytes] of files) writeFileSync(place(path), bytes, { flag: "wx" });
  const placed = [...links].map(([path, target]) => [join(root, target), place(path)] as const);
  for (const [target, path] of placed) symlinkSync(target, path);
}

/** kustomize quotes what it could not read, so its words are shown only where no input could be a Secret. */
function explain({ file, folder, files, resources }: Kustomization, said: string): Diagnostic[] {
  const syntax = resources.flatMap((path) => {
    const text = decodeText(path, files.get(path) ?? new Uint8Array());
    return typeof text === "string" ? readYaml(path, text).diagnostics : [text];
  });
  if (hasErrors(syntax)) return syntax;
  const secret = [...files.values()].some((bytes) =>
    /secretGenerator|\bSecret(Generator)?\b/.test(Buffer.from(bytes).toString().replaceAll("\0", "")),
  );
  const detail = secret
    ? `Its message may quote a Secret, so it is not shown. Run: kustomize build ${folder || "."}`
    : said
        .replace(/^# Warning.*$/gm, "")
        .replace(/\s+/g, " ")
        .trim()
        .slice(0, 2000);
  return [fileError(file, "KustomizeFailed", `kustomize could not render this. ${detail}`)];
}

function fingerprint({ folder, files, links }: Kustomization): string {
  const hash = createHash("sha256").update(JSON.stringify([folder, [...links]]));
  for (const [path, bytes] of files) hash.update(JSON.stringify([path, bytes.length])).update(bytes);
  return hash.digest("hex");
}
