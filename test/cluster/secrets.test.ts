import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { at, sharedCluster, until } from "../support/cluster/index.ts";
import { git, TestRepository } from "../support/git.ts";
import { database } from "../support/manifests/shop.ts";
import { pawl, scratch } from "../support/pawl.ts";

const cluster = sharedCluster();

/** Each has the mark, which is looked for in every encoding. */
const MARK = "zqmarkqz";
const VALUES = {
  old: `${MARK} old p@ss/word`,
  fresh: `new ${MARK}&more`,
  key: `-----BEGIN-----\nfirst${MARK}line\nsecond${MARK}line\n-----END-----\n`,
  outside: `not-in-git-${MARK}`,
  header: `Token ${MARK}-header`,
};
const base64 = (text) => Buffer.from(text).toString("base64");
const TRACES = [
  MARK,
  Buffer.from(MARK).toString("hex"),
  ...[0, 1, 2].map((skip) => base64(MARK.slice(skip, skip + 6))),
];

const login = (password) =>
  JSON.stringify({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login" },
    stringData: { password, key: VALUES.key },
  });

const HOOKS = `  roles: [follower, leader]
  hooks:
    role: {exec: {command: [role]}}
    memberId: {exec: {command: [id]}, output: 'id=(\\d+)'}
    healthy: {http: {port: 8080, path: /health, headers: {X-Key: ${VALUES.header}}}}
    beforeRestart: {exec: {command: [quiesce]}}
`;
const workload = (options) =>
  database({ replicas: 2, extra: HOOKS, ...options }).replace(
    "{configMapRef: {name: settings}}",
    "{secretRef: {name: login}}, {secretRef: {name: outside}}",
  );

/** What a careless program prints when it cannot log in. */
const COMPLAINT = [
  `old ${VALUES.old}`,
  `url ?p=${encodeURIComponent(VALUES.old)}`,
  `basic ${base64(`app:${VALUES.outside}`)}`,
  `line second${MARK}line`,
  `json ${JSON.stringify(VALUES.fresh).replace("&", "\\u0026")}`,
  `header ${VALUES.header.slice(6)}`,
].join("\n");

function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map(({ parentPath, name }) => [`file ${name}`, readFileSync(join(parentPath, name), "latin1")]);
}

it("no value of a Secret reaches any output, commit, record, Event or cache file", async ({ onTestFinished }) => {
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  const { namespace, flags } = await cluster.sandbox("secrets");
  const home = scratch("home");
  const seen: string[][] = [];
  const run = async (...args) => {
    const { output } = await pawl([...args, ...flags, "--repo", repo.bare], { env: { HOME: home } });
    seen.push([args.join(" "), output]);
    return output;
  };
  await cluster.api.create(at("secrets", namespace), {
    metadata: { name: "outside" },
    stringData: { word: VALUES.outside },
  });
  const calls = await cluster.serveHooks(namespace, ({ command: [verb] = [], instance, headers }) => {
    if (verb === "role") return instance === "db-0" ? "leader" : "follower";
    if (verb === "id") return `id=${instance.at(-1)} ${VALUES.old}`;
    if (verb === "quiesce") return { exitCode: 1, stderr: COMPLAINT };
    return { status: headers["x-key"] === VALUES.header ? 200 : 401, stdout: `fine, ${VALUES.old}` };
  });

  repo.commit({ "db.yaml": workload(), "login.yaml": login(VALUES.old) });
  expect(await run("reconcile")).toContain("Converged");
  await run("reconcile", "--simulate");

  repo.commit({ "db.yaml": workload({ deadline: 2 }), "login.yaml": login(VALUES.fresh) });
  calls.length = 0;
  const plans = await Promise.all([run("plan"), run("plan", "-o", "json"), run("plan", "--offline", "-o", "markdown")]);
  expect(plans[0]).toContain("2 to restart");
  const keys = calls.filter(({ type }) => type === "http").map(({ headers }) => headers["x-key"]);
  expect(new Set(keys)).toEqual(new Set([VALUES.header]));
  await run("reconcile", "--no-wait");

  // A process of its own, which finds the old value only in the copy that the running Pods read.
  const hidden =
    /old \(hidden\) url \?p=\(hidden\) basic \w+\(hidden\)\S* line \(hidden\) json "\(hidden\)" header \(hidden\)/;
  await until("the hook's complaint", async () => hidden.test(await run("reconcile")));

  // The kubelet and the container runtime quote what they cannot use.
  const pod = await cluster.api.get(at("pods", namespace, "db-0-0"));
  await cluster.setPod(namespace, pod.metadata.uid, {
    waiting: "CreateContainerError",
    message: `bad env ${VALUES.old}`,
  });
  await until("the Pod's problem", async () => (await run("reconcile")).includes("bad env (hidden)"));
  await Promise.all(["text", "json", "markdown"].map((format) => run("status", "-o", format)));

  const branches = git(repo.bare, "for-each-ref", "--format=%(refname)", "refs/heads/pawl-status*").split("\n");
  expect(branches).toHaveLength(2);
  const stored = await Promise.all(
    ["configmaps", "events", "statefulsets"].map(async (kind) => [
      kind,
      JSON.stringify(await cluster.api.list(at(kind, namespace))),
    ]),
  );
  const files = filesUnder(home);
  expect(files.length).toBeGreaterThan(2);
  const everything = [...seen, ...stored, ...files, ["the status branches", git(repo.bare, "log", "-p", ...branches)]];
  const leaks = everything.flatMap(([where, text]) =>
    TRACES.filter((trace) => text.includes(trace)).map(
      (trace) => `${where}: ${text.slice(Math.max(0, text.indexOf(trace) - 80)).slice(0, 120)}`,
    ),
  );
  expect(leaks).toEqual([]);
});
