import { Redis } from "iovalkey";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

const cli = (site: Site, instance: string, ...args: string[]) => site.exec(instance, "redis-cli", "-e", ...args);
const passwordOf = (site: Site) => site.manifest("Secret", "redis").stringData.password;
const instanceAt = (host: string) => host.split(".")[0];

/** What an instance's Sentinel says of the `master`, its `replicas` or the other `sentinels`. */
async function watched(site: Site, instance: string, what: string) {
  return [JSON.parse(await cli(site, instance, "-p", "26379", "--json", "sentinel", what, "main"))].flat();
}

const first = (site: Site) => site.clients.ready().sort()[0];

/** As Bitnami's chart stops: a primary pauses its writes and asks for a failover, and its Sentinel stays for that. */
const STILL_NAMED = `redis-cli -p 26379 sentinel get-master-addr-by-name main | grep -q "^$(uname -n)\\."`;
const AWAIT_FAILOVER = `for _ in $(seq 100); do ${STILL_NAMED} || break; sleep 0.2; done`;
const FAIL_OVER = `${STILL_NAMED} || exit 0; redis-cli client pause 22000 write; redis-cli -p 26379 sentinel failover main`;

export const sentinel: System = {
  profile: "sentinel",
  workload: "redis",
  image: {
    names: ["redis:8.8.0", "localhost/redis:next"],
    debian: [],
    conda: ["redis-server=8.8.0"],
    config: { Cmd: ["redis-server"], WorkingDir: "/data" },
  },
  port: 6379,

  shutDownGracefully({ pod: { containers } }) {
    for (const [index, script] of [`${FAIL_OVER}; ${AWAIT_FAILOVER}`, AWAIT_FAILOVER].entries())
      containers[index].lifecycle = { preStop: { exec: { command: ["sh", "-c", script] } } };
  },

  async connect(port, site) {
    const options = { port, host: "127.0.0.1", password: passwordOf(site), lazyConnect: true, retryStrategy: null };
    const redis = new Redis(options);
    await redis.on("error", () => {}).connect();
    return { write: (key) => redis.set(key, 1), read: () => redis.keys("w*"), close: () => redis.disconnect() };
  },

  /** The Sentinels that count in a vote, up or not. */
  async members(site) {
    const self = first(site);
    return [self, ...(await watched(site, self, "sentinels")).map(({ ip }) => instanceAt(ip))];
  },

  leaders: async (site) => (await watched(site, first(site), "master")).map(({ ip }) => instanceAt(ip)),

  async breakReplication(site, follower) {
    await cli(site, follower, "config", "set", "masterauth", "wrong");
    await cli(site, follower, "client", "kill", "type", "master");
    return () => cli(site, follower, "config", "set", "masterauth", passwordOf(site));
  },
};
