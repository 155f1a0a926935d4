import { join, posix } from "node:path";
import type { Cluster } from "../../api/cluster.ts";
import { digest } from "../../api/json.ts";
import { type Commit, cacheSecret, GitFailure, openRepository, type Repository } from "../../git/index.ts";
import {
  type Ground,
  type Loaded,
  type LoadOptions,
  loadManifests,
  ManifestCache,
  type Tree,
} from "../../manifest/index.ts";
import { cacheDirOf, chartsDirOf, type Settings } from "../settings.ts";

export interface Reading extends Loaded {
  readonly commit: string;
  readonly subject: string;
  readonly author: string;
}

/** What the manifests are read for. */
export interface Purpose {
  /** An API server will see them, and has the last word on Kubernetes' own fields. */
  readonly server: boolean;
  /** They are applied to a real cluster. Nothing else may have their decrypted values. */
  readonly applies?: boolean;
  /** A process that lasts keeps what it has parsed in memory, and has no use for a copy on disk. */
  readonly lasting?: boolean;
  readonly capabilities?: LoadOptions["capabilities"];
  readonly ground?: Ground;
  /** The last accepted commit. */
  readonly accepted?: () => Promise<string | undefined>;
}

/** What charts are rendered against in a cluster that is being connected to. The model has only an inventory. */
export function against(cluster: Promise<Cluster> | Cluster, simulated: boolean | undefined): Purpose {
  const inventory = async () => (await cluster).readInventory();
  if (simulated) return { server: false, ground: { inventory } };
  return {
    server: true,
    capabilities: async () => (await cluster).capabilities?.(),
    accepted: async () => (await (await cluster).readProgress())?.commit,
    ground: {
      inventory,
      lookUp: async (question, namespaces) => (await (await cluster).lookUp?.(question, namespaces)) ?? { items: [] },
      helmRecord: async (release) => (await cluster).helmRecord?.(release),
    },
  };
}

/** For `reconcile` and the daemon. */
export function toApply({ simulate }: Settings, cluster: Promise<Cluster> | Cluster): Purpose {
  return { ...against(cluster, simulate), applies: !simulate };
}

export function loadOptionsOf(settings: Settings, purpose: Purpose): Omit<LoadOptions, "path"> {
  const offline = settings.allowUnknownFields ? "warn" : "error";
  return {
    namespace: settings.namespace,
    unknownFields: purpose.server ? "server" : offline,
    reveal: purpose.applies,
    capabilities: purpose.capabilities,
    ground: purpose.ground,
    downloads: chartsDirOf(settings),
    env: settings.env,
  };
}

/** How long a failed download or decryption stands before it is tried again. */
const RETRY_MS = 30_000;

/** The tip and the commit that is upheld while it is invalid. */
const READINGS_KEPT = 2;

export async function repositoryOf(settings: Settings, signal?: AbortSignal): Promise<Repository> {
  return openRepository({ location: settings.repo, cacheDir: settings.cacheDir, env: settings.env, signal });
}

/** The manifests under one path of one branch, commit by commit. */
export class Source {
  readonly repository: Repository;
  /** From the repository's root. */
  readonly path: string;
  readonly #options: LoadOptions;
  readonly #readings = new Map<string, { readonly reading: Reading; readonly at: number }>();
  #branch: string | undefined;

  constructor(repository: Repository, settings: Settings, purpose: Purpose) {
    this.repository = repository;
    this.path = posix.join(repository.checkout?.folder || ".", settings.path).replace(/(.)\/$/, "$1");
    const folder = join(cacheDirOf(settings), "manifests", digest([repository.location, this.path, settings.name]));
    const cache = new ManifestCache(purpose.lasting ? undefined : folder, () =>
      cacheSecret(settings.env ?? process.env),
    );
    const options = { ...loadOptionsOf(settings, purpose), path: this.path };
    const acceptedReleases = async () => {
      const commit = await purpose.accepted?.();
      if (commit === undefined || !(await this.find(commit))) return undefined;
      const alone = { ...options, reveal: false, ground: undefined };
      return (await loadManifests(await repository.tree(commit), alone)).manifests?.releases;
    };
    this.#options = { ...options, cache, ground: purpose.ground && { ...purpose.ground, acceptedReleases } };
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

  /** The same reading as before, unless something that a chart was told has changed. */
  async read(commit: string): Promise<Reading> {
    let known = this.#readings.get(commit);
    const isDue = known?.reading.worthRetrying && performance.now() - known.at > RETRY_MS;
    if (!known || isDue || (await known.reading.isOutdated?.())) {
      known = { reading: await this.#readAfresh(commit), at: performance.now() };
    }
    this.#readings.delete(commit);
    this.#readings.set(commit, known);
    for (const old of [...this.#readings.keys()].slice(0, -READINGS_KEPT)) this.#readings.delete(old);
    return known.reading;
  }

  load(tree: Tree): Promise<Loaded> {
    return loadManifests(tree, this.#options);
  }

  /** The manifests of an earlier commit, to compare and not to apply, so nothing is decrypted. */
  async past(commit: string): Promise<Loaded> {
    const options = { ...this.#options, reveal: false, cache: this.#options.cache?.aside() };
    return loadManifests(await this.repository.tree(commit), options);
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
    const { message, author } = await this.repository.commit(commit);
    return { commit, author, subject: message.split(/\r?\n/, 1)[0] ?? "", ...(await this.load(tree)) };
  }
}
