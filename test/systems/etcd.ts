import { cpSync } from "node:fs";
import { join } from "node:path";
import { findTools, KUBERNETES } from "../support/tools.ts";
import type { Site } from "./site.ts";
import type { System } from "./system.ts";

const PROGRAMS = ["etcd", "etcdctl"];
const base64 = (text: string) => Buffer.from(text).toString("base64");

const call = (site: Site, instance: string, method: string, body = {}) =>
  site.ask(instance, 2379, `/v3/${method}`, body);

export async function memberList(site: Site): Promise<{ name: string; ID: string; isLearner?: boolean }[]> {
  return (await call(site, site.clients.ready()[0], "cluster/member/list")).members;
}

export const etcd: System = {
  profile: "etcd",
  workload: "etcd",
  // Like the official image, it has no shell.
  image: {
    names: ["gcr.io/etcd-development/etcd:v3.5.21", "localhost/etcd:next"],
    async fill(root) {
      const tools = await findTools({ ...KUBERNETES, programs: PROGRAMS });
      for (const name of PROGRAMS) cpSync(tools[name], join(root, "usr/local/bin", name), { dereference: true });
    },
    config: { Cmd: ["/usr/local/bin/etcd"] },
  },
  port: 2379,

  async connect(port) {
    const kv = async (method: string, body: object) => {
      const url = `http://127.0.0.1:${port}/v3/kv/${method}`;
      const response = await fetch(url, { method: "POST", body: JSON.stringify(body) });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    };
    return {
      write: (key) => kv("put", { key: base64(key), value: base64(key) }),
      async read() {
        const { kvs } = await kv("range", { key: base64("w"), range_end: base64("x"), serializable: true });
        return kvs.map(({ key }) => Buffer.from(key, "base64").toString());
      },
    };
  },

  prepare({ pod, form }) {
    // A busy machine must not cause elections of its own. Pre-voting is the default from etcd 3.5.
    const settings = { ETCD_ELECTION_TIMEOUT: "2500", ETCD_PRE_VOTE: "true" };
    if (form === "template") pod.containers[0].env = Object.entries(settings).map(([name, value]) => ({ name, value }));
    // So that the member that is cut off stays Ready, and only `healthy` can tell.
    pod.containers[0].readinessProbe.failureThreshold = 100;
  },

  members: async (site) => (await memberList(site)).map(({ name, isLearner }) => (isLearner ? "a learner" : name)),

  async leaders(site) {
    const { leader } = await call(site, site.clients.ready()[0], "maintenance/status");
    return (await memberList(site)).filter(({ ID }) => ID === leader).map(({ name }) => name);
  },

  breakReplication: (site, follower) => site.cutOff(follower),
};
