import type { Cluster } from "../../api/cluster.ts";
import { Failure } from "../../api/failure.ts";
import { describeError, failure } from "../../manifest/edit/draft.ts";
import type { Manifests } from "../../manifest/index.ts";
import type { Tree } from "../../manifest/read/tree.ts";
import type { Settings } from "../settings.ts";
import { type Proposal, readProposal } from "./proposal.ts";

/** The work tree's manifests, rendered for the cluster. If they are invalid it throws, with `heading` above the errors. */
export async function readValidWorkTree(
  settings: Settings,
  cluster: Promise<Cluster>,
  heading: string,
  tree?: Tree,
): Promise<Proposal & { readonly manifests: Manifests }> {
  const proposal = await readProposal({ ...settings, branch: undefined }, { tree }, cluster);
  const { manifests, diagnostics, workTree } = proposal;
  if (!workTree) throw new Failure("This command reads the work tree, so --repo must be a folder that has one.");
  if (manifests) return { ...proposal, manifests };
  throw failure(heading, diagnostics.filter(({ severity }) => severity === "error").map(describeError));
}
