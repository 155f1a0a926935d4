import { appliedDigest } from "../../api/bodies/object-body.ts";
import { hasConsent } from "../../api/bodies/retention.ts";
import type { Consent, Desired } from "../../api/desired.ts";
import { changedPart, type SourceBinding } from "../../api/inventory.ts";
import { digest } from "../../api/json.ts";
import { objectKey } from "../../api/objects.ts";
import type { Observed } from "../../api/observed.ts";
import { type Commit, GitFailure, type Tree } from "../../git/index.ts";
import { plan } from "../../plan/index.ts";
import type { Source } from "./source.ts";

const TRAILER = /^Pawl-Allow-Prune:(.*)$/gim;

export function joinConsents(...consents: readonly (Consent | undefined)[]): Consent {
  if (consents.some((consent) => consent?.allowPrune)) return { allowPrune: true };
  const names = [...new Set(consents.flatMap((consent) => consent?.allowPruneOf ?? []))].sort();
  return names.length > 0 ? { allowPruneOf: names } : {};
}

export function givesConsent(consent: Consent | undefined): boolean {
  return Boolean(consent?.allowPrune ?? consent?.allowPruneOf);
}

function consentIn(message: string): Consent {
  const lines = [...message.matchAll(TRAILER)].map(([, value = ""]): Consent => {
    const names = value.split(",").map((name) => name.trim());
    if (names.length === 1 && names[0]?.toLowerCase() === "true") return { allowPrune: true };
    // Prose, such as "not for shop/db", names nothing.
    return names.every((name) => /^\S+$/.test(name)) ? { allowPruneOf: names } : {};
  });
  return joinConsents(...lines);
}

async function differ(before: Tree, after: Tree, path: string): Promise<boolean> {
  const [old, next] = await Promise.all([before, after].map((tree) => tree.idAt(path === "." ? "" : path)));
  return old !== next;
}

/** A digest of what a tree declares, wherever it reads that from; undefined if it is invalid. */
async function declaredIn(source: Source, tree: Tree): Promise<string | undefined> {
  const { manifests } = await source.load(tree);
  const objects = manifests?.objects.map((object) => [objectKey(object), appliedDigest(object.body)]);
  return manifests && digest({ ...manifests, objects }, 32);
}

/** What a commit's message consents to, if the commit is empty or touches what is read at `path`. */
async function consentOf(source: Source, { id, parents: [parent], message }: Commit, path: string): Promise<Consent> {
  const consent = consentIn(message);
  if (!givesConsent(consent) || parent === undefined) return consent;
  const after = await source.repository.tree(id);
  let before: Tree;
  try {
    before = await source.repository.tree(parent);
  } catch (error) {
    if (!(error instanceof GitFailure && error.problem === "no-ref")) throw error;
    // A shallow clone cannot show what the commit touches. Only names, or a path that has it all, leave no doubt.
    return path === "." || consent.allowPruneOf ? consent : {};
  }
  if (!(await differ(before, after, ".")) || (await differ(before, after, path))) return consent;
  if (path !== source.path) return {};
  return (await declaredIn(source, before)) === (await declaredIn(source, after)) ? {} : consent;
}

/**
 * The consent in the messages after `from`, up to `to`. `bound` is the source of the last run and `binding` that of
 * this one: what another branch or folder was allowed to lose says nothing about what this name has.
 */
export async function consentSince(
  source: Source,
  { from, to }: { readonly from: string | undefined; readonly to: string },
  bound: SourceBinding | undefined,
  binding: SourceBinding | undefined,
): Promise<Consent> {
  if (from === to || (changedPart(bound, binding) ?? "path") !== "path") return {};
  const consents: Consent[] = [];
  for (const commit of await source.repository.commitsSince(from, to)) {
    consents.push(await consentOf(source, commit, bound?.path ?? source.path));
  }
  return joinConsents(...consents);
}

/** Consent has been used once its verdicts are stored, so that the guard would hold no more without it than with it. */
export function isConsentSpent(desired: Desired, observed: Observed, now: number): boolean {
  if (observed.suspensions.some(({ workload }) => workload === undefined)) return false;
  const policy = { ...desired.policy, allowPrune: false, allowPruneOf: undefined };
  const isUnstored = plan(desired, observed, now).lanes.some(({ first }) => first?.change.type === "WriteInventory");
  if (isUnstored) return false;
  return !plan({ ...desired, policy }, observed, now).awaitConsent.some((name) => hasConsent(desired.policy, name));
}
