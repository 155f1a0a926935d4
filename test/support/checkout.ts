import { appendFileSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git } from "./git.ts";
import { ROOT, scratch } from "./pawl.ts";

/** pawl's work tree without what is installed or built, so that the package has to build itself. */
export function copyOfCheckout(): string {
  const copy = scratch("checkout");
  const left = new Set(["node_modules", "dist", ".git"].map((name) => join(ROOT, name)));
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !left.has(path) });
  return copy;
}

export function repositoryOfCheckout(): string {
  const checkout = copyOfCheckout();
  git(checkout, "init", "-q");
  git(checkout, "config", "user.name", "Test");
  git(checkout, "config", "user.email", "test@example.com");
  // A link is no folder, so .gitignore does not cover it.
  appendFileSync(join(checkout, ".git/info/exclude"), "node_modules\n");
  git(checkout, "add", "-A");
  git(checkout, "commit", "-q", "-m", "Source");
  return checkout;
}

/** Stands in for `npm ci`. */
export function withDependencies(folder: string): string {
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}
