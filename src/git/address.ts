import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { GitFailure } from "./failure.ts";

export interface HttpAddress {
  readonly kind: "http";
  /** Has no credentials and no trailing slash. */
  readonly location: string;
  readonly username: string;
  readonly password: string;
}

export interface SshAddress {
  readonly kind: "ssh";
  readonly location: string;
  readonly destination: string;
  readonly port: string;
  readonly path: string;
}

export type Address = HttpAddress | SshAddress | { readonly kind: "local"; readonly location: string };

export function parseAddress(text: string): Address {
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(text)?.[1]?.toLowerCase();
  if (scheme !== undefined) return parseUrl(scheme, text);

  // As in git, a colon before any slash means ssh. One letter before it is a Windows drive.
  const [, user = "", host, path] = /^([^/@:]+@)?(\[[^\]/]+\]|[^/:\\]{2,}):(.+)$/.exec(text) ?? [];
  if (host === undefined || path === undefined) return { kind: "local", location: resolve(text) };
  // `user:token@host/path` would pass for ssh, and its token for a path that messages show.
  if (!user && /^[^/]*@/.test(path)) {
    throw new GitFailure("no-repository", "the repository's URL has a password but no scheme: start it with https://");
  }
  return sshAddress(text, user + host, "", path);
}

function parseUrl(scheme: string, text: string): Address {
  if (!["http", "https", "ssh", "git+ssh", "file"].includes(scheme)) {
    throw new GitFailure("unsupported", `${scheme}:// repositories are not supported: use https, ssh or a local path`);
  }
  try {
    const url = new URL(text);
    if (scheme === "file") return { kind: "local", location: resolve(fileURLToPath(url)) };
    const username = decodeURIComponent(url.username);
    if (scheme.startsWith("http")) {
      const location = url.origin + url.pathname.replace(/\/+$/, "");
      return { kind: "http", location, username, password: decodeURIComponent(url.password) };
    }
    const user = username ? `${username}@` : "";
    const path = decodeURIComponent(url.pathname).replace(/^\/~/, "~");
    return sshAddress(`ssh://${user}${url.host}${url.pathname}`, user + url.hostname, url.port, path);
  } catch (error) {
    if (error instanceof GitFailure) throw error;
    // The text is left out: in a URL that does not parse, there is no telling where a password ends.
    throw new GitFailure(
      "no-repository",
      `the repository's ${scheme}:// URL is not valid; special characters in a password must be percent-encoded`,
    );
  }
}

function sshAddress(location: string, destination: string, port: string, path: string): SshAddress {
  if (/(^|@)-/.test(destination) || path.startsWith("-")) {
    throw new GitFailure("no-repository", `${location} is not a valid ssh address: a part of it starts with "-"`);
  }
  return { kind: "ssh", location, destination: destination.replace(/[[\]]/g, ""), port, path };
}

/** The host and path of a remote, without what differs between its ssh and https URLs. */
export function identityOf(location: string): string {
  const remote = /^[a-z+]+:\/\/(?:[^/]*@)?([^/:]+)(?::\d*)?\/(.*)$|^(?:[^/]*@)?([^/:]{2,}):(?!\/\/)\/?(.*)$/i.exec(
    location,
  );
  const spelling = remote
    ? remote.slice(1).filter(Boolean).join("/").toLowerCase()
    : location.replace(/^file:\/\//, "");
  return spelling.replace(/(\/?\.git)?\/*$/, "");
}
