import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { Failure, messageOf } from "../../api/failure.ts";
import { digest } from "../../api/json.ts";
import type { Manifests } from "../build/manifests.ts";
import { ManifestCache } from "../load/cache.ts";
import { type LoadOptions, loadManifests } from "../load/load.ts";
import { Folders } from "../read/folders.ts";
import { type Encoding, encodingOf } from "../read/text.ts";
import { parentPath, type Tree, type TreeEntry } from "../read/tree.ts";

export type DraftOptions = Pick<LoadOptions, "path" | "namespace" | "downloads" | "env">;

export const INVALID_ALREADY = "Nothing was written, because the manifests are invalid:";

/** A work tree with changes that are held in memory until they have been checked. */
export class Draft implements Tree {
  /** A deleted file has no bytes. */
  private readonly changes = new Map<string, Uint8Array | undefined>();
  private readonly cache = new ManifestCache();

  constructor(
    private readonly base: Tree,
    readonly options: DraftOptions,
  ) {}

  get entries(): TreeEntry[] {
    const written = [...this.changes].flatMap(([path, bytes]) =>
      bytes ? { path, type: "file" as const, id: digest(Buffer.from(bytes).toString("base64"), 40) } : [],
    );
    return [...this.untouched(this.base.entries), ...written];
  }

  async list(folder: string): Promise<TreeEntry[]> {
    return this.untouched((await this.base.list?.(folder)) ?? []);
  }

  private untouched(entries: readonly TreeEntry[]): TreeEntry[] {
    return entries.filter(({ path }) => !this.changes.has(path)).map((entry) => ({ id: "untouched", ...entry }));
  }

  async read(path: string): Promise<Uint8Array> {
    return this.changes.get(path) ?? this.base.read(path);
  }

  /** With its byte order mark and line endings, so that they survive an edit. */
  async text(path: string): Promise<string> {
    const bytes = await this.read(path);
    return new TextDecoder(encodingOf(bytes), { ignoreBOM: true }).decode(bytes);
  }

  async edit(path: string, text: string): Promise<void> {
    this.changes.set(path, encode(text, encodingOf(await this.read(path))));
  }

  create(path: string, text: string): void {
    this.changes.set(path, Buffer.from(text));
  }

  /** Like `create`, for a file that must be new. */
  async add(path: string, text: string): Promise<void> {
    if (await this.has(path)) throw new Failure(`Nothing was written, because ${path} exists.`);
    this.create(path, text);
  }

  async has(path: string): Promise<boolean> {
    const folders = new Folders(this);
    const folder = await folders.resolve("", parentPath(path));
    return folder.type === "folder" && folders.list(folder.path).includes(posix.basename(path));
  }

  /** The first of these paths that it has. */
  async firstOf(paths: readonly string[]): Promise<string | undefined> {
    for (const path of paths) if (await this.has(path)) return path;
    return undefined;
  }

  /** The paths of the files that it changes. */
  get changed(): readonly string[] {
    return [...this.changes.keys()];
  }

  delete(path: string): void {
    this.changes.set(path, undefined);
  }

  /** The manifests as they now stand. If they are invalid it throws, with `heading` above the errors. */
  async load(heading: string, describe = describeError): Promise<Manifests> {
    const { manifests, diagnostics } = await loadManifests(this, {
      ...this.options,
      unknownFields: "warn",
      cache: this.cache,
    });
    if (manifests) return manifests;
    throw failure(heading, diagnostics.filter(({ severity }) => severity === "error").map(describe));
  }

  /** Every new text is on disk before any file is replaced, so a full disk changes nothing. */
  save(root: string): void {
    const staged: [from: string, to: string][] = [];
    try {
      for (const [path, bytes] of this.changes) {
        if (!bytes) continue;
        const file = join(root, path);
        const temporary = `${file}.${randomUUID()}.tmp`;
        mkdirSync(dirname(file), { recursive: true });
        staged.push([temporary, file]);
        writeFileSync(temporary, bytes, { mode: existsSync(file) ? statSync(file).mode : undefined });
      }
      for (const [from, to] of staged) renameSync(from, to);
      for (const [path, bytes] of this.changes) if (!bytes) rmSync(join(root, path));
    } catch (cause) {
      for (const [from] of staged) rmSync(from, { force: true });
      throw new Failure(`Cannot write the files: ${messageOf(cause)}`, { cause });
    }
  }
}

export function failure(heading: string, lines: readonly string[]): Failure {
  return new Failure([heading, ...lines].join("\n  "));
}

export function describeError({ file, line, column, message }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return place === "" ? message : `${place}: ${message}`;
}

function encode(text: string, encoding: Encoding): Uint8Array {
  if (encoding === "utf-8") return Buffer.from(text);
  const bytes = Buffer.from(text, "utf16le");
  return encoding === "utf-16le" ? bytes : bytes.swap16();
}
