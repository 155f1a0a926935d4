import type { Cluster } from "../api/cluster.ts";
import { Failure } from "../api/failure.ts";
import { KubernetesCluster } from "./cluster.ts";
import type { Session } from "./session.ts";
import { Cache } from "./wire/cache.ts";
import { Client } from "./wire/client.ts";
import { Credentials } from "./wire/credentials.ts";
import { Discovery } from "./wire/discovery.ts";
import type { KubeconfigChoice } from "./wire/kubeconfig.ts";

export interface ConnectOptions extends KubeconfigChoice {
  readonly source: string;
  readonly stateNamespace: string;
  /** Without watches, each `observe` lists afresh, and `waitForChange` returns after a second at most. */
  readonly watch: boolean;
}

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Throws a `Failure` unless the cluster answers and knows who is asking. */
export async function connect(options: ConnectOptions): Promise<Cluster> {
  return new KubernetesCluster(await openSession(options));
}

/** For a command that only reads, and needs more than the port `Cluster` tells. */
export async function withSession<T>(options: ConnectOptions, use: (session: Session) => Promise<T>): Promise<T> {
  const session = await openSession(options);
  return use(session).finally(() => close(session));
}

function close({ client, cache }: Session): void {
  client.close();
  cache.close();
}

async function openSession(options: ConnectOptions): Promise<Session> {
  const { kubeconfig, context, source, stateNamespace, watch } = options;
  requireLabel("--name", source);
  requireLabel("--state-namespace", stateNamespace);
  const client = new Client(new Credentials({ kubeconfig, context }));
  const discovery = new Discovery(client);
  const session = { client, discovery, cache: new Cache(client, watch), source, stateNamespace };
  try {
    const pods = await discovery.resolve("v1", "Pod");
    if ("resource" in pods) return session;
    const why = "unreadable" in pods ? pods.unreadable : "it does not serve the Kubernetes API";
    const { server, context } = client.credentials;
    throw new Failure(`Cannot use the cluster at ${server.origin} (context "${context}"): ${why}`);
  } catch (error) {
    close(session);
    throw error;
  }
}

function requireLabel(flag: string, value: string): void {
  if (DNS_LABEL.test(value)) return;
  throw new Failure(`${flag} is "${value}". It should be up to 63 lower-case letters, digits and inner hyphens.`);
}
