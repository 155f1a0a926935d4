import { stat } from "node:fs/promises";
import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { GitFailure, ignoredPaths } from "../../git/index.ts";
import { directoryTree, type Loaded, loadManifests, type Tree } from "../../manifest/index.ts";
import { EMPTY_BRANCH, type StatusBranch, snapshotOf } from "../../status/index.ts";
import { against, loadOptionsOf, type Purpose, repositoryOf, Source } from "../commits/source.ts";
import { fetchStatusBranch } from "../commits/status-branch.ts";
import type { Settings } from "../settings.ts";

export interface Choice {
  /** With neither this nor a branch, a local repository's work tree is planned. */
  readonly ref?: string;
  /** Plans what merging `ref` into this branch or commit would give. */
  readonly mergeInto?: string;
  /** Stands for the work tree, with edits that are not saved yet. */
  readonly tree?: Tree;
}

/** The files that a plan is asked for. */
export interface Proposal extends Pick<Loaded, "manifests" | "diagnostics" | "profiles"> {
  /** Absent for a folder that is in no repository. */
  readonly source?: Source;
  readonly branch: StatusBranch;
  readonly commit?: string;
  readonly workTree: boolean;
  /** The commit that it would be merged into. */
  readonly base?: string;
}

/** With no `cluster`, charts are rendered for the one in the snapshot. Nothing is decrypted. */
export async function readProposal(settings: Settings, choice: Choice, cluster?: Promise<Cluster>): Promise<Proposal> {
  const ofWorkTree = choice.ref === undefined && settings.branch === undefined && choice.mergeInto === undefined;
  const repository = await repositoryOf(settings).catch(async (error: unknown) => {
    const noRepository = error instanceof GitFailure && error.problem === "no-repository";
    if (!noRepository || !ofWorkTree || !(await isFolder(settings.repo))) throw error;
  });
  const fetching = repository ? fetchStatusBranch(repository, settings) : EMPTY_BRANCH;
  const purpose = cluster ? against(cluster, settings.simulate) : againstSnapshot(fetching, settings);
  if (!repository) {
    const { path } = settings;
    const tree = choice.tree ?? (await directoryTree(settings.repo, path));
    const loaded = await loadManifests(tree, { ...loadOptionsOf(settings, purpose), path });
    return { ...loaded, branch: EMPTY_BRANCH, workTree: true };
  }
  const source = new Source(repository, settings, purpose);
  const root = ofWorkTree ? repository.checkout?.root : undefined;
  const [files, branch] = await Promise.all([
    root === undefined ? readCommit(source, choice) : readWorkTree(source, root, settings, choice),
    fetching,
  ]);
  return { ...files, source, branch };
}

function againstSnapshot(branch: Promise<StatusBranch> | StatusBranch, { simulate }: Settings): Purpose {
  const snapshot = async () => snapshotOf(await branch);
  const inventory = async () => (await snapshot())?.view.objects.inventory;
  if (simulate) return { server: false, ground: { inventory } };
  return {
    server: false,
    capabilities: async () => (await snapshot())?.capabilities,
    accepted: async () => (await snapshot())?.commit,
    ground: { inventory, findings: async () => (await snapshot())?.findings ?? {} },
  };
}

type Files = Omit<Proposal, "source" | "branch">;

async function readWorkTree(source: Source, root: string, { env }: Settings, { tree }: Choice): Promise<Files> {
  const loaded = await source.load(tree ?? (await directoryTree(root, source.path, await ignoredPaths(root, env))));
  try {
    return { ...loaded, commit: await source.repository.resolve("HEAD"), workTree: true };
  } catch (error) {
    // A repository with no commit yet.
    if (error instanceof GitFailure && error.problem === "no-ref") return { ...loaded, workTree: true };
    throw error;
  }
}

async function readCommit(source: Source, { ref, mergeInto }: Choice): Promise<Files> {
  const { repository } = source;
  if (mergeInto !== undefined && ref === undefined) throw new Failure("--merge-into needs --ref: the commit to merge.");
  const commit = ref === undefined ? await source.tip() : await repository.resolve(ref);
  if (mergeInto === undefined) return { ...(await source.read(commit)), workTree: false };
  const base = await repository.resolve(mergeInto);
  return { ...(await source.load(await repository.mergeTree(base, commit))), commit, base, workTree: false };
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}
