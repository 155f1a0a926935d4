// `helm template` knows no revision but the first. All templates share one `.Release`, so a template can set it.

import type { AssembledChart } from "./assemble.ts";

function setRevision(revision: number): string {
  const fields = Object.entries({ Revision: revision, IsInstall: revision === 1, IsUpgrade: revision > 1 });
  return fields.map(([field, value]) => `{{ $_ := set $.Release "${field}" ${value} }}`).join("");
}

/** A file of pawl's own that sets the revision for all. Helm renders the deepest file first. */
export function releaseFile({ files }: AssembledChart, revision: number): readonly [string, string] {
  const depth = [...files.keys()].reduce((deepest, path) => Math.max(deepest, path.split("/").length), 0);
  return [`templates/${"pawl/".repeat(depth)}release`, setRevision(revision)];
}

const KIND = /^kind: *["']?(\w*)/gm;
const HOOK = /^ +["']?helm\.sh\/hook["']?:(.*)/gm;

/**
 * Helm never applies an installation's hook again, so a chart may render it empty in an upgrade, or not at all. pawl keeps
 * such an object in step with git. A Job is different: it is not run again.
 */
function hasOnlyInstallHooks(template: string): boolean {
  const kinds = [...template.matchAll(KIND)].map(([, kind]) => kind);
  const hooks = [...template.matchAll(HOOK)].map(([, events = ""]) => events);
  return (
    hooks.length > 0 &&
    hooks.length >= kinds.length &&
    hooks.every((events) => events.includes("-install") && !/-upgrade|\{\{/.test(events)) &&
    !kinds.some((kind) => kind === "Job" || kind === "Pod")
  );
}

/** Bitnami's charts refuse an upgrade that is not given the passwords, since Helm would draw them again. pawl does not. */
function demandsPasswords(path: string, template: string): boolean {
  return path.endsWith("/NOTES.txt") && template.includes("errors.upgrade.passwords");
}

/** Some templates are rendered as the first revision every time. */
export function withItsRevision(path: string, template: string, revision: number): string {
  const staysFirst = revision > 1 && (hasOnlyInstallHooks(template) || demandsPasswords(path, template));
  return staysFirst ? setRevision(1) + template + setRevision(revision) : template;
}
