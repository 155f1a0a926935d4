import { existsSync, readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
// The package's index would load every generated API class.
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from "@kubernetes/client-node/dist/config_types.js";
import { parse } from "yaml";
import { Failure, messageOf } from "../../api/failure.ts";
import { at, isList, isObject, type Json, type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { environmentProxy } from "./proxy.ts";

export interface KubeconfigChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** The entry as it is written, for the fields that the library drops. */
type Written<T> = T & { readonly written?: JsonObject };

const SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/** Finds the cluster as kubectl does, but never falls back to an address that nobody named. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): KubeConfig {
  const named = kubeconfig || process.env.KUBECONFIG;
  const candidates = named ? named.split(delimiter).filter(Boolean) : [join(homedir(), ".kube", "config")];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return select(merge(files.map(readKubeconfig)), context, files.join(", "));
  if (named) throw new Failure(`The kubeconfig ${named} does not exist.`);
  if (!context && process.env.KUBERNETES_SERVICE_HOST && existsSync(SERVICE_ACCOUNT_TOKEN)) {
    const config = new KubeConfig();
    config.loadFromCluster();
    return config;
  }
  throw new Failure(
    "No kubeconfig was found. Pass --kubeconfig, set KUBECONFIG, or use --simulate to try pawl without a cluster.",
  );
}

function readKubeconfig(file: string): KubeConfig {
  let text: string;
  try {
    text = readFileSync(file, "utf8");
  } catch (cause) {
    throw new Failure(`The kubeconfig ${file} cannot be read: ${messageOf(cause)}`, { cause });
  }
  const document = parseDocument(text, file);
  const folder = dirname(resolve(file));
  const config = new KubeConfig();
  try {
    const lenient = { onInvalidEntry: "filter" } as const;
    config.loadFromOptions({
      clusters: newClusters(document.clusters, lenient),
      contexts: newContexts(document.contexts, lenient),
      users: newUsers(document.users, lenient),
      currentContext: stringAt(document, "current-context") ?? "",
    });
  } catch (cause) {
    throw new Failure(`The kubeconfig ${file} is not valid: ${messageOf(cause)}`, { cause });
  }
  config.makePathsAbsolute(folder);
  const written = (list: "user" | "cluster", name: string) =>
    objectAt(
      objectsAt(document, `${list}s`).find((entry) => entry.name === name),
      list,
    );
  config.users = config.users.map((user) => complete({ ...user, written: written("user", user.name) }, folder));
  config.clusters = config.clusters.map((cluster) => ({ ...cluster, written: written("cluster", cluster.name) }));
  return config;
}

function parseDocument(text: string, file: string): JsonObject {
  let document: unknown;
  try {
    document = parse(text, { logLevel: "error", uniqueKeys: false, merge: true }) ?? {};
  } catch (error) {
    // The parser's message quotes the line, which may hold a token.
    const line = /at line (\d+)/.exec(messageOf(error))?.[1];
    throw new Failure(`The kubeconfig ${file}${line ? `:${line}` : ""} is not valid YAML.`);
  }
  if (!isObject(document)) throw new Failure(`${file} is not a kubeconfig: it should hold a YAML map.`);
  return document;
}

/** Adds what kubectl honours and the library does not: `tokenFile`, and a plugin's relative path. */
function complete(user: Written<User>, folder: string): Written<User> {
  const tokenFile = stringAt(user.written, "tokenFile");
  if (tokenFile && !user.token) {
    return { ...user, authProvider: { name: "tokenFile", config: { tokenFile: resolve(folder, tokenFile) } } };
  }
  const command = stringAt(user.written, "exec", "command");
  if (command === undefined) return user;
  return { ...user, exec: { ...user.exec, command: /[\\/]/.test(command) ? resolve(folder, command) : command } };
}

/** Tells a plugin what kubectl would. */
function withExecInfo(user: Written<User>, cluster: Written<Cluster>): Written<User> {
  const exec = objectAt(user.written, "exec");
  if (exec.command === undefined) return user;
  const spec = { interactive: false, cluster: exec.provideClusterInfo === true ? clusterInfo(cluster) : undefined };
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
  return {
    ...user,
    exec: { ...user.exec, env: [...objectsAt(exec, "env"), { name: "KUBERNETES_EXEC_INFO", value: info }] },
  };
}

function clusterInfo({ written = {}, caData, caFile }: Written<Cluster>): JsonObject {
  const copied = ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"];
  const extension = objectsAt(written, "extensions").find(({ name }) => name === "client.authentication.k8s.io/exec");
  return {
    ...Object.fromEntries(copied.map((field) => [field, written[field] || undefined])),
    "certificate-authority-data": caData ?? (caFile && existsSync(caFile) ? readFileSync(caFile, "base64") : undefined),
    config: extension?.extension ?? null,
  };
}

/** The library sends `as`, and none of the fields that go with it. */
export function impersonationHeaders(config: KubeConfig): OutgoingHttpHeaders {
  const user: Written<User> | null = config.getCurrentUser();
  const texts = (value: Json | undefined) => (isList(value) ? value : [value]).filter((one) => typeof one === "string");
  const extras = Object.entries(objectAt(user?.written, "as-user-extra"));
  const escaped = (key: string) => encodeURIComponent(key).replace(/[()]/g, (sign) => (sign === "(" ? "%28" : "%29"));
  const headers = [
    ["Impersonate-Uid", texts(at(user?.written, "as-uid"))],
    ["Impersonate-Group", texts(at(user?.written, "as-groups"))],
    ...extras.map(([key, values]) => [`Impersonate-Extra-${escaped(key)}`, texts(values)] as const),
  ] as const;
  return Object.fromEntries(headers.filter(([, values]) => values.some(Boolean)));
}

/** Lookups take the first entry of a name, so the first file wins, as with kubectl. */
function merge(configs: readonly KubeConfig[]): KubeConfig {
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap((config) => config.clusters),
    users: configs.flatMap((config) => config.users),
    contexts: configs.flatMap((config) => config.contexts),
    currentContext: configs.find((config) => config.currentContext)?.currentContext ?? "",
  });
  return merged;
}

function select(config: KubeConfig, wanted: string | undefined, where: string): KubeConfig {
  const name = wanted || config.currentContext;
  const context = config.getContextObject(name);
  if (!context) {
    const known = config.contexts.map((each) => each.name).join(", ");
    const problem = name ? `has no context "${name}"` : "has no current context";
    throw new Failure(`The kubeconfig ${where} ${problem}.${known ? ` Pass --context with one of: ${known}.` : ""}`);
  }
  config.setCurrentContext(name);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Failure(`The kubeconfig ${where} has no cluster "${context.cluster}" with a server.`);
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Failure(`In the kubeconfig ${where}, the server of "${cluster.name}" is not an https:// or http:// URL.`);
  }
  if (context.user && !config.getCurrentUser()) {
    throw new Failure(`The kubeconfig ${where} has no user "${context.user}", which context "${name}" names.`);
  }
  const user = config.getCurrentUser() ?? { name: "anonymous" };
  const proxyUrl = cluster.proxyUrl || environmentProxy(new URL(cluster.server), process.env);
  // The library applies TLS settings only where there is a user, and refuses plain HTTP unless checks are off.
  config.loadFromOptions({
    clusters: [{ ...cluster, proxyUrl, skipTLSVerify: cluster.skipTLSVerify || cluster.server.startsWith("http:") }],
    users: [withExecInfo(user, cluster)],
    contexts: [{ ...context, user: user.name }],
    currentContext: name,
  });
  if (!user.impersonateUser && Object.keys(impersonationHeaders(config)).length > 0) {
    throw new Failure(
      `In the kubeconfig ${where}, the user "${user.name}" has as-groups, as-uid or as-user-extra, which need "as".`,
    );
  }
  return config;
}
