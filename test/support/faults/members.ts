import { createHash } from "node:crypto";
import { at, isReady, type TestCluster } from "../cluster/index.ts";
import { workloadOf } from "../cluster/watcher.ts";

const exec = (...words: string[]) => `exec: {command: [${words.map((word) => JSON.stringify(word)).join(", ")}]}`;
const self = (verb: string) => exec(verb, "$(PAWL_INSTANCE)");
const until = (state: string) => `until: {${self("state")}, output: "^${state}"}`;

/** The hooks that `serveMembers` answers, as lines of a Workload's spec. */
export const HOOKS = {
  roles: `  roles: [follower, leader]
  hooks:
    role: {${self("role")}}
    switchover: {${exec("promote", "$(PAWL_CANDIDATE)")}}
    beforeRestart: {${self("quiesce")}}
    afterRestart: {${self("unquiesce")}}
`,
  membership: `  hooks:
    join: {${self("add")}, ${until("member")}}
    decommission: {runOn: Peer, ${self("remove")}, ${until("gone")}}
`,
  reload: `  hooks:
    reload: {${self("reload")}}
`,
  pause: `  hooks:
    pause: {http: {port: 8080, path: /pause, method: POST}}
    resume: {http: {port: 8080, path: /resume, method: POST}}
`,
};

/** The fields of a Run that is safe to repeat. */
export const ROTATE = `${self("rotate")}, until: {${self("rotated")}, output: ^true}`;

/** Plays the database `db` and its consumer behind the hooks, and remembers what was done to them. `left` have gone. */
export async function serveMembers(cluster: TestCluster, namespace: string, { left = [], leader = "db-2" } = {}) {
  const gone = new Set(left);
  const [held, rotated] = [new Set<string>(), new Set<string>()];
  const effects: string[] = [];
  const moments = new Set<string>();

  const acts = {
    promote: (name) => {
      leader = name;
    },
    quiesce: (name) => held.add(name),
    unquiesce: (name) => held.delete(name),
    pause: (name) => held.add(name),
    resume: (name) => held.delete(name),
    add: (name) => gone.delete(name),
    remove: (name) => gone.add(name),
    rotate: (name) => rotated.add(name),
    reload: () => {},
  };
  await cluster.serveHooks(namespace, async ({ command, path, instance }) => {
    const [verb, name] = command ?? [path.slice(1), instance];
    if (verb === "role") return name === leader ? "leader" : "follower";
    if (verb === "state") return gone.has(name) ? "gone" : "member";
    if (verb === "rotated") return String(rotated.has(name));
    if (verb === "ls") return "value";
    if (verb === "sha256sum") {
      const { data } = await cluster.api.get(at("configmaps", namespace, "settings"));
      return `${createHash("sha256").update(data.value).digest("hex")}  ${name}`;
    }
    const pods = (await cluster.api.list(at("pods", namespace))).filter((pod) => workloadOf(pod) === "db");
    const up = pods.filter(isReady).map(({ metadata, spec }) => `${metadata.name}=${spec.containers[0].image}`);
    moments.add(`${verb} ${name} with ${up.join(" ")}`);
    effects.push(`${verb} ${name}`);
    acts[verb](name);
    return "";
  });

  return () => ({
    leader,
    gone: [...gone].sort(),
    held: [...held].sort(),
    /** A hook may run again after a crash, but only while the same Pods are up as the first time. */
    moments: [...moments],
    /** These have an `until`, so they never run again. */
    membership: effects.filter((effect) => /^(add|remove|rotate) /.test(effect)),
  });
}
