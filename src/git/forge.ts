import { parseAddress } from "./address.ts";
import { GitFailure } from "./failure.ts";
import { runProgram } from "./program.ts";
import type { Repository } from "./repository.ts";

/** The address of a checkout's `origin`. It may hold credentials. */
export async function originOf(root: string): Promise<string | undefined> {
  const { stdout } = await runProgram(["git", "-C", root, "config", "remote.origin.url"], { env: process.env });
  return stdout.toString().trim() || undefined;
}

/** The repository's web page, with no credentials. For a checkout it is that of its `origin`. */
export async function forgeOf({
  location,
  checkout,
}: Pick<Repository, "location" | "checkout">): Promise<string | undefined> {
  try {
    const address = parseAddress((checkout && (await originOf(checkout.root))) ?? location);
    if (address.kind === "local") return undefined;
    const page =
      address.kind === "http"
        ? address.location
        : `https://${address.destination.replace(/.*@/, "")}/${address.path.replace(/^\//, "")}`;
    return page.replace(/\.git$/, "");
  } catch (error) {
    if (error instanceof GitFailure) return undefined;
    throw error;
  }
}
