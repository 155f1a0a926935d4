import type { Site } from "./site.ts";
import type { System } from "./system.ts";

/** What `vault operator init` has printed, for each site. */
const founded = new WeakMap<Site, { keys: string[]; root_token: string; isSetUp?: boolean }>();

async function request(port: number, site: Site, method: string, path: string, body?: object) {
  const headers = { "x-vault-token": founded.get(site).root_token };
  const options = { method, headers, body: body && JSON.stringify(body), redirect: "error" } as const;
  const response = await fetch(`http://127.0.0.1:${port}/v1/${path}`, options);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text && JSON.parse(text).data;
}

async function call(site: Site, method: string, path: string, body?: object, instance = site.clients.ready()[0]) {
  return (await site.clients.of(instance)).call(method, path, body);
}

const peers = async (site: Site) => (await call(site, "GET", "sys/storage/raft/configuration")).config.servers;

export const vault: System = {
  profile: "vault",
  workload: "vault",
  image: {
    names: ["hashicorp/vault:2.0.1", "localhost/vault:next"],
    debian: [],
    conda: ["vault=2.0.1"],
    config: { Cmd: ["vault"], Env: ["HOME=/home/vault"] },
  },
  port: 8200,

  prepare({ pod }) {
    // So that the member that is cut off stays Ready, and only `healthy` can tell.
    pod.containers[0].readinessProbe.failureThreshold = 100;
  },

  /** Initializes the first member, unseals whichever is sealed, and does what the example's comment says. */
  async attend(site) {
    const shares = { secret_shares: 1, secret_threshold: 1 };
    if (!founded.has(site)) founded.set(site, await site.ask("vault-0", 8200, "/v1/sys/init", shares));
    const state = founded.get(site);
    const unseal = (instance: string) => site.ask(instance, 8200, "/v1/sys/unseal", { key: state.keys[0] });
    await Promise.allSettled(site.clients.unready().map(unseal));
    if (state.isSetUp) return;
    const steps = [...site.text("config.yaml").matchAll(/^# {3}(vault .*)/gm)].map(([, step]) => step);
    await site.exec("vault-0", "env", `VAULT_TOKEN=${state.root_token}`, "sh", "-ec", steps.join("\n"));
    state.isSetUp = true;
  },

  initialize: (site) => call(site, "POST", "sys/mounts/writes", { type: "kv" }),

  async connect(port, site) {
    const call = (method: string, path: string, body?: object) => request(port, site, method, path, body);
    return {
      call,
      write: (key) => call("PUT", `writes/${key}`, { key }),
      read: async () => (await call("GET", "writes/?list=true")).keys,
    };
  },

  members: async (site) => (await peers(site)).map(({ node_id, voter }) => (voter ? node_id : "one with no vote")),
  leaders: async (site) => (await peers(site)).filter(({ leader }) => leader).map(({ node_id }) => node_id),

  // A standby forwards every request.
  copies: async (site) => ({ "the active member": await (await site.clients.of(site.clients.ready()[0])).read() }),

  breakReplication: (site, follower) => site.cutOff(follower),
};
