import { BlockList, isIP } from "node:net";
import { Failure } from "../../api/failure.ts";

/** The proxy that the environment names for a server, by Go's rules, which are kubectl's and not git's. */
export function environmentProxy(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string) => env[name] || env[name.toLowerCase()];
  const name = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = variable(name);
  const exemptions = ["127.0.0.0/8", "::1", ...(variable("NO_PROXY") ?? "").toLowerCase().split(",")];
  if (!proxy || server.hostname === "localhost" || exemptions.some((entry) => exempts(entry.trim(), server)))
    return undefined;
  const url = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (/^(https?|socks5h?):/.test(url) && URL.canParse(url)) return url;
  throw new Failure(`${name} is not an http://, https:// or socks5:// URL.`);
}

function exempts(entry: string, server: URL): boolean {
  if (entry === "*") return true;
  const host = server.hostname.replace(/[[\]]/g, "");
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== (server.port || (server.protocol === "https:" ? "443" : "80"))) return false;
  const name = bracketed ?? plain ?? entry;
  if (isIP(host)) return isInRange(host, name);
  // With a leading dot it covers the subdomains alone.
  const domain = name.replace(/^\*\./, ".");
  return domain !== "" && (host === domain || host.endsWith(domain.startsWith(".") ? domain : `.${domain}`));
}

function isInRange(address: string, range: string): boolean {
  const [network = "", bits] = range.split("/");
  const [family, length] = isIP(address) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  const prefix = bits === undefined ? length : /^\d+$/.test(bits) ? Number(bits) : Number.NaN;
  if (isIP(network) !== isIP(address) || !(prefix <= length)) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, family);
  return list.check(address, family);
}
