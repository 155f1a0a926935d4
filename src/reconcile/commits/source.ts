import { join, posix } from "node:path";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { digest } from "../../api/json.ts";
import { type Commit, GitFailure, openRepository, type Repository, type Tree } from "../../git/index.ts";
import { loadManifests, ManifestCache, type Manifests } from "../../manifest/index.ts";
import { cacheDirOf, type Settings } from "../settings.ts";

export interface Reading {
  readonly commit: string;
  readonly subject: string;
  /** Absent if the commit is invalid. */
  readonly manifests?: Manifests;
  readonly diagnostics: readonly Diagnostic[];
}

/** The tip and the commit that is upheld while it is invalid. */
const READINGS_KEPT = 2;

export async function repositoryOf(settings: Settings, signal?: AbortSignal): Promise<Repository> {
  return openRepository({ location: settings.repo, cacheDir: settings.cacheDir, env: settings.env, signal });
}

/** A server has the last word on Kubernetes' own fields, where there is one to ask. */
export function unknownFieldsOf(settings: Settings, server: boolean): "server" | "warn" | "error" {
  if (server) return "server";
  return settings.allowUnknownFields ? "warn" : "error";
}

/** The manifests under one path of one branch, commit by commit. */
export class Source {
  readonly repository: Repository;
  /** From the repository's root. */
  readonly path: string;
  readonly #settings: Settings;
  readonly #server: boolean;
  readonly #cache: ManifestCache;
  readonly #readings = new Map<string, Reading>();
  #branch: string | undefined;

  /** A process that lasts keeps what it has parsed in memory, and has no use for a copy on disk. */
  constructor(repository: Repository, settings: Settings, server: boolean, lasting = false) {
    this.repository = repository;
    this.path = posix.join(repository.checkout?.folder || ".", settings.path).replace(/(.)\/$/, "$1");
    this.#settings = settings;
    this.#server = server;
    const folder = join(cacheDirOf(settings), "manifests", digest([repository.location, this.path, settings.name]));
    this.#cache = new ManifestCache(lasting ? undefined : folder);
    this.#branch = settings.branch;
  }

  /** Unknown until it is named or its tip is asked for. */
  get branch(): string | undefined {
    return this.#branch;
  }

  async tip(): Promise<string> {
    this.#branch ??= await this.repository.defaultBranch();
    return this.repository.tip(this.#branch);
  }

  async read(commit: string): Promise<Reading> {
    const reading = this.#readings.get(commit) ?? (await this.#readAfresh(commit));
    this.#readings.delete(commit);
    this.#readings.set(commit, reading);
    for (const old of [...this.#readings.keys()].slice(0, -READINGS_KEPT)) this.#readings.delete(old);
    return reading;
  }

  load(tree: Tree): Promise<Pick<Reading, "manifests" | "diagnostics">> {
    const unknownFields = unknownFieldsOf(this.#settings, this.#server);
    return loadManifests(tree, {
      path: this.path,
      namespace: this.#settings.namespace,
      unknownFields,
      cache: this.#cache,
    });
  }

  /** Undefined if the repository does not have it. */
  async find(commit: string): Promise<Commit | undefined> {
    try {
      return await this.repository.commit(commit);
    } catch (error) {
      if (error instanceof GitFailure && error.problem === "no-ref") return undefined;
      throw error;
    }
  }

  async #readAfresh(commit: string): Promise<Reading> {
    const tree = await this.repository.tree(commit);
    const { message } = await this.repository.commit(commit);
    return { commit, subject: message.split(/\r?\n/, 1)[0] ?? "", ...(await this.load(tree)) };
  }
}
