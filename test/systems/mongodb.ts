import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { MongoClient } from "mongodb";
import { cached } from "../support/tools.ts";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

/** Neither Debian nor conda-forge has the shell, so it is its makers' package. */
const SHELL = "mongosh@2.12.0";

const WRAPPER = '#!/bin/sh\nexec node /opt/node_modules/.bin/mongosh "$@"\n';

/** By default a member waits 15 seconds for its clients before it stops. */
const SHORT_WAIT = "--setParameter=shutdownTimeoutMillisForSignaledShutdown=1000";

const instanceAt = (host: string) => host.split(".")[0];

async function command(site: Site, instance: string, body: object) {
  return (await site.clients.of(instance)).admin.command(body);
}

const status = (site: Site) => command(site, site.clients.ready().sort()[0], { replSetGetStatus: 1 });

export const mongodb: System = {
  profile: "mongodb",
  workload: "mongodb",
  image: {
    names: ["mongo:8.3.7", "localhost/mongo:next"],
    debian: [],
    conda: ["mongodb=8.3.7", "nodejs=24"],
    files: { "usr/local/bin/mongosh": WRAPPER },
    async fill(root) {
      const flags = ["--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund"];
      const shell = await cached([SHELL], (folder) =>
        promisify(execFile)("npm", ["install", "--prefix", folder, ...flags, SHELL]),
      );
      cpSync(join(shell, "node_modules"), join(root, "opt/node_modules"), { recursive: true, verbatimSymlinks: true });
    },
    config: { Cmd: ["mongod"], Env: ["HOME=/data/db"] },
  },
  port: 27017,

  prepare({ pod }) {
    pod.containers[0].args.push(SHORT_WAIT, "--wiredTigerCacheSizeGB=0.25");
  },

  // The same wait is what a primary has in which to find a successor.
  shutDownGracefully({ pod }) {
    pod.containers[0].args = pod.containers[0].args.filter((argument) => argument !== SHORT_WAIT);
  },

  async connect(port, site) {
    const auth = { username: "root", password: site.manifest("Secret", "mongodb").stringData.password };
    const options = { auth, directConnection: true, retryWrites: false, serverSelectionTimeoutMS: 5000 };
    const client = await MongoClient.connect(`mongodb://127.0.0.1:${port}`, options);
    const writes = client.db("test").collection("writes");
    return {
      admin: client.db("admin"),
      write: (_id) => writes.replaceOne({ _id }, {}, { upsert: true, writeConcern: { w: "majority" } }),
      read: async () => (await writes.find({}, { readPreference: "nearest" }).toArray()).map(({ _id }) => _id),
      close: () => client.close(),
    };
  },

  async members(site) {
    const { members, votingMembersCount } = await status(site);
    if (votingMembersCount !== members.length) return [`${votingMembersCount} votes of ${members.length}`];
    return members.map(({ name, stateStr }) => (/PRIMARY|SECONDARY/.test(stateStr) ? instanceAt(name) : stateStr));
  },

  async leaders(site) {
    const { members } = await status(site);
    return members.filter(({ stateStr }) => stateStr === "PRIMARY").map(({ name }) => instanceAt(name));
  },

  // It stays a SECONDARY that sees its primary, and applies nothing.
  async breakReplication(site, follower) {
    await command(site, follower, { fsync: 1, lock: true });
    return () => command(site, follower, { fsyncUnlock: 1 });
  },
};
