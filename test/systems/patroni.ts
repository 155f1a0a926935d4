import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

export const psql = async (site: Site, instance: string, query: string) =>
  (await site.exec(instance, "psql", "-XAtc", query)).trim();

async function logIn(port: number, user: string, password: string) {
  const client = new pg.Client({ host: "127.0.0.1", port, user, password, database: "postgres" });
  await client.on("error", () => {}).connect();
  return client;
}

async function memberList(site: Site) {
  const { members } = await site.ask(site.clients.ready()[0], 8008, "/cluster");
  const instances = await site.instances();
  const instanceOf = (pod: string) => instances.find((instance) => site.podName(instance) === pod) ?? pod;
  return members.map((member) => ({ ...member, instance: instanceOf(member.name) }));
}

export const patroni: System = {
  profile: "patroni",
  workload: "postgres",
  // What the example's Dockerfile gives: the user, paths and variables of the official postgres image, and Patroni.
  image: {
    names: ["registry.example.com/patroni:15", "localhost/patroni:next"],
    debian: ["patroni", "postgresql-15"],
    files: {
      "/etc/passwd": "root:x:0:0::/root:/bin/sh\npostgres:x:999:999::/var/lib/postgresql:/bin/bash\n",
      "/etc/group": "root:x:0:\npostgres:x:999:\n",
    },
    fill(root) {
      mkdirSync(join(root, "run/postgresql"), { recursive: true });
      chmodSync(join(root, "run/postgresql"), 0o3777);
    },
    path: ["/usr/lib/postgresql/15/bin"],
    config: {
      Entrypoint: ["patroni"],
      User: "999",
      Env: ["PGDATA=/var/lib/postgresql/data"],
    },
  },
  port: 5432,

  async connect(port, site) {
    const password = site.manifest("Secret", "postgres-passwords").stringData.PATRONI_SUPERUSER_PASSWORD;
    const client = await logIn(port, "postgres", password);
    // A connection takes one statement at a time.
    let last: Promise<unknown> = Promise.resolve();
    const query = (text: string, values?: string[]) =>
      (last = last.catch(() => {}).then(() => client.query(text, values)));
    return {
      // An update, so that a repeated write also waits for the synchronous standby.
      write: (key) => query("insert into writes values ($1) on conflict (key) do update set key = $1", [key]),
      read: async () => (await query("select key from writes")).rows.map(({ key }) => key),
    };
  },

  async initialize(site) {
    const [primary] = await patroni.leaders(site);
    await psql(site, primary, "create table writes (key text primary key)");
  },

  members: async (site) => (await memberList(site)).map(({ instance }) => instance),

  leaders: async (site) =>
    (await memberList(site)).filter(({ role }) => role === "leader").map(({ instance }) => instance),

  async breakReplication(site, follower) {
    const [primary] = await patroni.leaders(site);
    const mend = await site.cutOff(follower);
    // Both ends would notice by themselves, after a minute. The receiver goes first: the sender's goodbye may reach it.
    await site.exec(follower, "sh", "-c", "kill `psql -XAtc 'select pid from pg_stat_wal_receiver'`");
    const sender = `pg_stat_replication where application_name = '${site.podName(follower)}'`;
    await psql(site, primary, `select pg_terminate_backend(pid) from ${sender}`);
    return mend;
  },

  reload: {
    edit(site) {
      const { data } = site.manifest("ConfigMap", "postgres");
      data["patroni.yaml"] = data["patroni.yaml"].replace("work_mem: 8MB", "work_mem: 12MB");
    },
    isApplied: async (site, instance) => (await psql(site, instance, "show work_mem")) === "12MB",
  },
};
