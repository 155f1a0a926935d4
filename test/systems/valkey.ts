import { Redis, ReplyError } from "iovalkey";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

/** One in each third of the slots. */
const TAGS = ["b", "c", "a"];

const cli = (site: Site, instance: string, ...args: string[]) => site.exec(instance, "valkey-cli", "-e", ...args);

async function nodes(site: Site) {
  const text = await cli(site, site.clients.ready().sort()[0], "cluster", "nodes");
  return text
    .trim()
    .split("\n")
    .map((line) => {
      const [id, address, flags, primary, , , , , ...slots] = line.split(" ");
      const name = address.split(",")[1]?.split(".")[0];
      return { id, name: /fail|handshake/.test(flags) ? line : name, primary, leads: slots.length > 0 };
    });
}

/** The members of each shard, its primary first. */
export async function shards(site: Site): Promise<string[][]> {
  const all = await nodes(site);
  const replicas = (id: string) => all.filter(({ primary }) => primary === id).map(({ name }) => name);
  return all.filter(({ leads }) => leads).map(({ id, name }) => [name, ...replicas(id)]);
}

export const valkey: System = {
  profile: "valkey",
  workload: "valkey",
  image: {
    names: ["valkey/valkey:9.1.0", "localhost/valkey:next"],
    debian: [],
    conda: ["valkey-server=9.1.0"],
    config: { Cmd: ["valkey-server"], WorkingDir: "/data" },
  },
  port: 6379,

  shutDownGracefully(site) {
    site.manifest("ConfigMap", "valkey").data["valkey.conf"] += "shutdown-on-sigterm failover\n";
  },

  async connect(port, site) {
    const { password } = site.manifest("Secret", "valkey").stringData;
    const redis = new Redis({ port, host: "127.0.0.1", password, lazyConnect: true, retryStrategy: null });
    await redis.on("error", () => {}).connect();
    const set = async (key: string, redirects = 3, asking = false) => {
      try {
        await Promise.all([asking && redis.asking(), redis.set(key, 1)]);
      } catch (error) {
        const [, how, instance] =
          /^(MOVED|ASK) \d+ ([\w-]+)\./.exec(error instanceof ReplyError && error.message) ?? [];
        if (!how || redirects === 0) throw error;
        await (await site.clients.of(instance)).set(key, redirects - 1, how === "ASK");
      }
    };
    return {
      set,
      // It touches every shard, so that a pause in any one is a pause in writes.
      write: (key) => Promise.all([key, ...TAGS.map((tag) => `{${tag}}`)].map((each) => set(each))),
      read: () => redis.keys("w*"),
      close: () => redis.disconnect(),
    };
  },

  members: async (site) => (await shards(site)).flat().concat(await strays(site)),
  leaders: async (site) => (await shards(site)).map(([primary]) => primary),

  async copies(site) {
    const all = await shards(site);
    const read = async (instance: string) => (await site.clients.of(instance)).read();
    const copy = async (place: number) => (await Promise.all(all.map((shard) => read(shard[place])))).flat();
    return { "the primaries": await copy(0), "the replicas": await copy(1) };
  },

  // It still answers, and gossips, so the cluster's state stays ok.
  async breakReplication(site, follower) {
    const { password } = site.manifest("Secret", "valkey").stringData;
    await cli(site, follower, "config", "set", "primaryauth", "wrong");
    await cli(site, follower, "client", "kill", "type", "primary");
    return () => cli(site, follower, "config", "set", "primaryauth", password);
  },

  grow({ form, set }) {
    if (form === "gated") {
      set.replicas++;
      return () => void set.replicas--;
    }
    set.pools.push({ name: "d", replicas: 2 });
    return () => void set.pools.pop();
  },
};

/** Entries that belong to no shard, under a name that no instance has. */
async function strays(site: Site): Promise<string[]> {
  const placed = (await shards(site)).flat();
  return (await nodes(site)).filter(({ name }) => !placed.includes(name)).map(({ name }) => `${name}, in no shard`);
}
