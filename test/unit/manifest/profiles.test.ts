import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { probesIn } from "../../../src/api/desired.ts";
import { programsOf, scriptOf } from "../../../src/api/scripts.ts";
import { ManifestCache } from "../../../src/manifest/index.ts";
import { SHIPPED } from "../../../src/manifest/load/shipped.ts";
import { ROOT } from "../../support/pawl.ts";
import { object, pod, said, valid, workload, yaml } from "./load.ts";

const exec = (...command) => ({ exec: { command } });

function profile(spec = {}, metadata = {}) {
  return object("pawl.dev/v1", "Profile", "store", {
    metadata,
    spec: {
      parameters: {
        port: { type: "integer", default: 7000 },
        user: { type: "string", default: "admin" },
        flags: { type: "list", default: [] },
        config: { type: "string", default: "" },
      },
      roles: ["follower", "leader"],
      roleScope: "Pool",
      hooks: {
        role: { http: { port: "$(with.port)", path: "/role" } },
        healthy: exec("ctl", "$(with.flags)", "--user=$(with.user)", "ping"),
        join: { ...exec("ctl", "add"), until: exec("ctl", "list") },
      },
      rollout: { rules: [{ path: "config[$(with.config)]", strategy: "Direct" }] },
      ...spec,
    },
  });
}

const files = (spec, declared = profile()) => ({ "db.yaml": yaml(workload(spec)), "store.yaml": yaml(declared) });
const using = (use, spec = {}) => files({ profile: { name: "store", ...use }, ...spec });
const loaded = async (given, options = {}) => (await valid(given, options)).workloads[0];
const gated = { template: undefined, statefulSet: "db" };

describe("a Workload with a profile", () => {
  it("is the one that says it all itself", async () => {
    const spelt = await loaded(
      files({
        roles: ["follower", "leader"],
        roleScope: "Pool",
        hooks: {
          role: { http: { port: 7000, path: "/role" } },
          healthy: exec("ctl", "--user=admin", "ping"),
          join: { ...exec("ctl", "add"), until: exec("ctl", "list") },
        },
      }),
    );
    expect(await loaded(files({ profile: "store" }))).toEqual({ ...spelt, origin: expect.anything() });
  });

  it("keeps its own fields, hook by hook and rule by rule", async () => {
    const template = pod({}, { volumes: [{ name: "c", configMap: { name: "settings" } }] });
    const rules = [{ path: "config[settings]", strategy: "Rolling" }];
    const use = { with: { config: "settings" }, without: ["join"] };
    expect((await loaded(using(use, { template }))).rollout.rules).toMatchObject([{ strategy: "Direct" }]);
    const own = { template, roles: ["a", "b"], roleScope: "Workload", hooks: { healthy: exec("mine") } };
    const db = await loaded(using(use, { ...own, rollout: { rules } }));
    expect(Object.keys(db.hooks)).toEqual(["role", "healthy"]);
    expect(db).toMatchObject({
      roles: ["a", "b"],
      rollout: { rules },
      hooks: { healthy: { handler: exec("mine").exec } },
    });
    expect(db.roleScope).toBeUndefined();
  });

  it("is warned of a reload of its own that never runs, but not of the profile's", async () => {
    const hooks = { reload: exec("ctl", "reload") };
    expect(await said(using({}, { hooks }))).toEqual([expect.stringContaining("reload never runs")]);
    expect(await said(files({ profile: "store" }, profile({ hooks, roles: undefined, roleScope: undefined })))).toEqual(
      [],
    );
  });

  it("may add a hook that needs one of the profile's", async () => {
    expect(await said(using({}, { hooks: { switchover: exec("move") } }))).toEqual([]);
  });

  it("runs the profile's commands in the container that it names, and its own where they say", async () => {
    const template = { spec: { containers: ["proxy", "db"].map((name) => ({ name, image: name })) } };
    const { hooks } = await loaded(using({ container: "db" }, { template, hooks: { healthy: exec("mine") } }));
    const containers = [hooks.join, hooks.join.until, hooks.healthy].map(({ handler }) => handler.container);
    expect(containers).toEqual(["db", "db", undefined]);
  });

  it("has no roleScope if it gates a StatefulSet", async () => {
    const db = await loaded(using({}, gated));
    expect([db.roleScope, db.roles]).toEqual([undefined, ["follower", "leader"]]);
  });

  it("takes that of its namespace before one for all", async () => {
    const local = profile({ roles: ["x", "y"] }, { namespace: "shop" });
    const workloads = ["default", "shop"].map((namespace) => workload({ profile: "store" }, { namespace }));
    const found = await valid(yaml(profile(), local, ...workloads));
    expect(found.workloads.map(({ roles }) => roles[0])).toEqual(["follower", "x"]);
  });

  it.each(["in memory", "on disk"])("follows a change to it past the cache %s, with the same Pods", async (where) => {
    const folder = mkdtempSync(join(tmpdir(), "pawl-profiles-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const kept = new ManifestCache();
    const options = () => ({ cache: where === "on disk" ? new ManifestCache(folder) : kept });
    const before = await loaded(files({ profile: "store" }), options());
    const after = await loaded(files({ profile: "store" }, profile({ roles: ["x", "y"] })), options());
    expect(after).toEqual({ ...before, roles: ["x", "y"] });
    expect(await said({ "db.yaml": files({ profile: "store" })["db.yaml"] }, options())).toEqual([
      expect.stringContaining("UnknownProfile"),
    ]);
  });
});

it("a parameter's text stays text", async () => {
  const user = `a b"; $HOME/.* $& #`;
  const hooks = {
    healthy: { ...exec("ctl", "$(with.flags)", "--user=$(with.user)"), output: "^$(with.user)$" },
    clusterHealthy: { http: { port: 1, path: "/$(with.user)", body: '{"as":"$(with.user)"}' } },
  };
  const use = { name: "store", with: { user, flags: ["--ca", "a b"] } };
  const { healthy, clusterHealthy } = (await loaded(files({ profile: use }, profile({ hooks })))).hooks;
  expect(healthy.handler.command).toEqual(["ctl", "--ca", "a b", `--user=${user}`]);
  expect([user, user.replace(".*", "x")].map((text) => new RegExp(healthy.output).test(text))).toEqual([true, false]);
  expect(clusterHealthy.handler.path.split("/").map(decodeURIComponent)).toEqual(["", user]);
  expect(JSON.parse(clusterHealthy.handler.body)).toEqual({ as: user });
});

describe("a shared command", () => {
  const commands = {
    login: ["as", "$(with.user)"],
    shell: ["sh", "-c", 'ctl() { command ctl -p $(with.port) "$@"; }; $(script)', "sh", "$(with.flags)"],
  };
  const hooks = {
    healthy: exec("$(run.login)", "ctl", "ping"),
    join: { ...exec("$(run.shell)", "ctl add '$&' $(PAWL_HOST)", "more"), until: exec("$(run.login)", "ctl", "list") },
  };
  const onlyWith = { login: ["user"], join: ["port", "flags"] };
  const hooksWith = async (values) => {
    const declared = profile({ commands, hooks, onlyWith, roles: undefined, roleScope: undefined });
    return (await loaded(files({ profile: { name: "store", with: values } }, declared))).hooks;
  };

  it("begins each hook that names it, with the hook's script in its place", async () => {
    const { healthy, join } = await hooksWith({ flags: ["a b"] });
    expect([healthy, join, join.until].map(({ handler }) => handler.command)).toEqual([
      ["as", "admin", "ctl", "ping"],
      ["sh", "-c", `ctl() { command ctl -p 7000 "$@"; }; ctl add '$&' $(PAWL_HOST)`, "sh", "a b", "more"],
      ["as", "admin", "ctl", "list"],
    ]);
  });

  it("is left out, as a hook is, without the parameters of its onlyWith", async () => {
    const { healthy, join } = await hooksWith({ user: "", port: 0 });
    expect([healthy.handler.command, join]).toEqual([["ctl", "ping"], undefined]);
    expect((await hooksWith({ port: 0, flags: ["x"] })).join).toBeDefined();
  });

  it("takes nothing in a parameter for its script", async () => {
    const given = files({ profile: { name: "store", with: { user: "$(script)" } } }, profile({ commands }));
    expect(await said(given)).toEqual([expect.stringContaining("nothing in it is expanded")]);
  });
});

describe("a slip has one error, at its line", () => {
  const declaring = (spec) => files({ profile: "store" }, profile(spec));
  const healthy = (...command) => declaring({ roles: [], hooks: { healthy: exec(...command) } });
  const sharing = (words, ...command) =>
    declaring({ roles: [], commands: { ctl: words }, hooks: { healthy: exec(...command) } });
  const set = object("apps/v1", "StatefulSet", "db", {
    spec: { selector: { matchLabels: { a: "b" } }, template: { metadata: { labels: { a: "b" } }, ...pod() } },
  });

  it.each([
    [files({ profile: "stroe" }), "profile: stroe", 'no profile "stroe". Did you mean "store"?'],
    [files({ profile: "constructor" }), "profile: constructor", "may declare its own"],
    [files({ profile: null }), "profile: null", "but is blank"],
    [files({ profile: { nmae: "store" } }), "nmae: store", 'Did you mean "name"?'],
    [files({ profile: "store" }, profile({}, { namespace: "shop" })), "profile: store", "only the namespace shop"],
    [using({ with: { prot: 1 } }), "prot: 1", 'Did you mean "port"?'],
    [using({ with: { port: "7000" } }), 'port: "7000"', "a whole number, not text. Remove the quotes."],
    [using({ with: { port: 70000 } }), "port: 70000", "from 1 to 65535"],
    [using({ with: { port: null } }), "port: null", "but is blank"],
    [using({ with: { user: 5 } }), "user: 5", "Put it in quotes."],
    [using({ with: { flags: "--tls" } }), "flags: --tls", "Put it in brackets."],
    [using({ with: { user: "$(PAWL_HOST)" } }), "user: $(PAWL_HOST)", "nothing in it is expanded"],
    [using({ without: ["jion"] }), "- jion", 'Did you mean "join"?'],
    [using({ container: "bd" }), "container: bd", 'No container "bd"'],
    [{ ...using({ container: "bd" }, gated), "set.yaml": yaml(set) }, "container: bd", 'No container "bd"'],
    [using({}, { hooks: { healthy: exec("$(with.port)") } }), "- $(with.port)", "Only a Profile has parameters"],
    [{ ...using({}), "twin.yaml": yaml(profile()) }, "apiVersion: pawl.dev/v1", "declared twice: at store.yaml:1"],
    [
      declaring({ parameters: { ...profile().spec.parameters, user: { type: "string" } } }),
      "profile: store",
      'needs "user"',
    ],
    [
      declaring({ parameters: { ...profile().spec.parameters, user: { type: "string", default: 1 } } }),
      "default: 1",
      "must be text",
    ],
    [healthy("ctl", "$(with.usre)"), "- $(with.usre)", 'Did you mean "user"?'],
    [healthy("sh", "-c", "ctl $(with.user)"), "- ctl $(with.user)", "an argument of its own"],
    [healthy("ctl", "-x$(with.flags)"), "- -x$(with.flags)", "a whole argument"],
    [healthy("ctl", "$(PAWL_HSOT)"), "- $(PAWL_HSOT)", 'Did you mean "PAWL_HOST"?'],
    [sharing(["ctl"], "$(run.clt)"), "- $(run.clt)", 'Did you mean "ctl"?'],
    [sharing(["ctl"], "time", "$(run.ctl)"), "- $(run.ctl)", "the whole first word"],
    [sharing(["ctl", "$(with.usre)"], "$(run.ctl)"), "- $(with.usre)", 'Did you mean "user"?'],
    [sharing(["ctl", "$(PAWL_HSOT)"], "$(run.ctl)"), "- $(PAWL_HSOT)", 'Did you mean "PAWL_HOST"?'],
    [sharing(["sh", "-c", "ctl $(with.user)"], "$(run.ctl)"), "- ctl $(with.user)", "an argument of its own"],
    [sharing(["sh", "-c", "$(script)"], "$(run.ctl)"), "- $(run.ctl)", "the script must follow"],
    [sharing(["sh", "-c", "$(script)"], "$(run.ctl)", "$(with.user)"), "- $(with.user)", "would run as code"],
    [declaring({ onlyWith: { jion: ["user"] } }), "jion:", 'Did you mean "join"?'],
    [declaring({ onlyWith: { join: ["usre"] } }), "- usre", 'Did you mean "user"?'],
    [using({}, { hooks: { join: { ...exec("a"), choosesSuccessor: true } } }), "choosesSuccessor: true", "Only the"],
    [using({}, { hooks: { role: { ...exec("a"), whileUnready: true } } }), "whileUnready: true", "Only the healthy"],
  ])("%#", async (given, line, message) => {
    const errors = await said(given);
    expect(errors).toEqual([expect.stringContaining(message)]);
    const [file, number] = errors[0].split(":");
    expect(given[file].split("\n")[Number(number) - 1].trim()).toBe(line);
  });
});

describe("the shipped profiles", () => {
  it("are the files of profiles/", async () => {
    const texts = await Promise.all(
      Object.entries(SHIPPED).map(async ([name, load]) => [name, (await load()).default]),
    );
    const folder = readdirSync(join(ROOT, "profiles")).filter((file) => file.endsWith(".yaml"));
    const onDisk = folder.map((file) => [file.slice(0, -5), readFileSync(join(ROOT, "profiles", file), "utf8")]);
    expect(Object.fromEntries(texts)).toEqual(Object.fromEntries(onDisk));
  });

  it("need no shell for etcd unless it logs in, and let its peerUrl name the instance", async () => {
    const use = { name: "etcd", with: { peerUrl: "https://$(PAWL_HOST):2380" } };
    const { hooks } = await loaded(yaml(workload({ profile: use })));
    expect(new Set(Object.values(hooks).map(({ handler }) => handler.command[0]))).toEqual(new Set(["etcdctl"]));
    expect(hooks.join.handler.command).toContain("--peer-urls=https://$(PAWL_HOST):2380");
  });

  it.each(Object.keys(SHIPPED))(
    "%s has scripts in which pawl check takes no other word for a program",
    async (name) => {
      const tokens = name === "vault" ? { tokenFile: "/token" } : {};
      const { hooks } = await loaded(yaml(workload({ profile: { name, with: tokens } })));
      const commands = probesIn(hooks).map(({ handler }) => handler.command);
      const scripts = commands.map(scriptOf).filter(Boolean);
      for (const script of scripts) execFileSync("sh", ["-n", "-c", script]);
      const own = /^(etcdctl|patronictl|psql|rabbitmq.*|vault|curl)$/;
      const others = [...new Set(commands.flatMap(programsOf))].filter((program) => !own.test(program));
      expect(others.filter((program) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status !== 0)).toEqual([]);
    },
  );

  it.each(Object.keys(SHIPPED))("%s serves both forms by its name alone, which nothing else may take", async (name) => {
    for (const form of [{}, gated]) expect(await said(yaml(workload({ profile: name, ...form })))).toEqual([]);
    const { default: text } = await SHIPPED[name]();
    expect(await said(text)).toContainEqual(expect.stringContaining(`pawl ships a profile named ${name}`));
  });
});
