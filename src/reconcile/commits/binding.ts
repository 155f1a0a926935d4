import { Failure } from "../../api/failure.ts";
import type { SourceBinding } from "../../api/inventory.ts";
import { digest } from "../../api/json.ts";
import type { Repository } from "../../git/index.ts";
import { shortCommit } from "../../status/wording.ts";
import type { Source } from "./source.ts";

/** Far enough back to outlast an ordinary force-push, and within what the first fetch brings. */
const ANCHOR_DEPTH = 12;

/** What the cluster remembers of the last run's source. */
export interface LastSource {
  readonly bound?: SourceBinding;
  readonly accepted?: string;
}

async function anchorOf(source: Source, commit: string): Promise<string> {
  let anchor = await source.repository.commit(commit);
  for (let depth = 0; depth < ANCHOR_DEPTH && anchor.parents[0] !== undefined; depth++) {
    const parent = await source.find(anchor.parents[0]);
    if (!parent) break;
    anchor = parent;
  }
  return anchor.id;
}

function addressOf({ identity }: Repository): string {
  return digest(identity);
}

/** Whether the repository shares its history with the bound one, or is too shallow to show and has its address. */
async function isBound(source: Source, commit: string, bound: SourceBinding, accepted?: string): Promise<boolean> {
  const sameAddress = bound.address === addressOf(source.repository);
  const hasAccepted = accepted !== undefined && (await source.find(accepted)) !== undefined;
  if ((sameAddress && hasAccepted) || (await source.find(bound.repository))) return true;
  return (sameAddress || hasAccepted) && (await source.repository.relation(commit, bound.repository)) === "unknown";
}

/**
 * The source of a run that applies `commit`. Throws if the name belongs to an unrelated repository, unless `rebind`.
 * A history that was rewritten at the same address is followed, and counts as another source.
 */
export async function bindingOf(
  source: Source,
  commit: string,
  { bound, accepted }: LastSource,
  { name, rebind }: { readonly name: string; readonly rebind?: boolean },
): Promise<SourceBinding> {
  const place = { address: addressOf(source.repository), path: source.path };
  if (bound && (await isBound(source, commit, bound, accepted))) {
    return { ...place, repository: bound.repository, branch: source.branch ?? bound.branch };
  }
  if (bound && bound.address !== place.address && !rebind) {
    throw new Failure(
      `In this cluster, --name ${name} belongs to another repository: ${source.repository.location} lacks its commit ${shortCommit(bound.repository)}. Give this one a --name of its own, or pass --rebind to take the name over.`,
    );
  }
  return { ...place, repository: await anchorOf(source, commit), branch: source.branch };
}
