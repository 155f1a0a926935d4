import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseDuration } from "../../src/reconcile/settings.ts";
import { git } from "../support/git.ts";
import { database, INVALID, operation, shop } from "../support/manifests/shop.ts";
import { builtCommand, pawl, ROOT, scratch, sourcesLoadedBy, startPawl } from "../support/pawl.ts";

function folder(files) {
  const root = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}

describe.concurrent("the command", () => {
  it("tells its version", async () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    expect(await pawl(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
  });

  it("leaves out what git ignores, unless it is tracked or asked for", async () => {
    const cwd = folder({
      ".gitignore": "build/\n*.local.yaml\n",
      "db.yaml": database(),
      "db.local.yaml": INVALID,
      "build/db.yaml": database(),
      "tracked.local.yaml": database({ name: "tracked" }),
    });
    git(cwd, "init", "-q");
    git(cwd, "add", "--force", "tracked.local.yaml");
    expect((await pawl(["validate", "."], { cwd })).stdout).toContain("Valid: 2 Workloads");
    expect((await pawl(["validate", "build"], { cwd })).stdout).toContain("Valid: 1 Workload");
    expect(await pawl(["plan", "--offline"], { cwd })).toMatchObject({ code: 0 });
  });

  it("has examples for each command, and documents each flag", async () => {
    const manual = ["command-line", "daemon"]
      .map((page) => readFileSync(join(ROOT, `docs/${page}.md`), "utf8"))
      .join("");
    for (const command of ["validate", "plan", "reconcile", "run", "status", "wait", "suspend", "resume", "demo"]) {
      const { code, stdout } = await pawl([command, "--help"]);
      expect(code).toBe(0);
      expect(stdout).toMatch(new RegExp(`Examples:\n.*\n  pawl ${command}`));
      for (const flag of stdout.match(/(?<=^ {2}(-\w, )?)--[a-z-]+/gm)) expect(manual).toContain(flag);
    }
  });

  it("loads neither git nor the Kubernetes client for --help and validate", async () => {
    const cwd = folder(shop());
    for (const args of [["--help"], ["validate"]]) {
      const sources = String(await sourcesLoadedBy(args, cwd));
      expect(sources).toContain("commander");
      expect(sources).not.toMatch(/src\/git\/pack|@kubernetes|src\/kubernetes|pino/);
    }
    expect(String(await sourcesLoadedBy(["plan", "--offline"], cwd))).toContain("src/git/pack");
  });

  it.each([
    [["reconsile"], {}, "Did you mean reconcile?"],
    [["reconcile", "--timeout", "10"], {}, "as in 90s, 10m"],
    [["reconcile"], { PAWL_TIMEOUT: "soon" }, "PAWL_TIMEOUT is invalid"],
    [["reconcile"], { PAWL_ALLOW_PRUNE: "no" }, "PAWL_ALLOW_PRUNE is invalid. Write true or false."],
    [["reconcile", "--ref", "main", "--no-advance"], {}, "Pass one or the other"],
    [["plan", "--name", "Prod/EU"], {}, "not a valid name"],
    [["plan"], { PAWL_OUTPUT: "yaml" }, "text, json, markdown"],
    [["run", "--listen", "99999"], {}, "host:port"],
    [["validate", "missing"], {}, "There is no folder missing."],
    [["reconcile", "--repo", "missing"], {}, "missing"],
  ])("refuses %j with %j", async (args, env, message) => {
    const { code, stdout, stderr } = await pawl(args, { env });
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at |unexpected error/m);
  });

  it("takes flags from the environment, where the command line wins and an empty value is none", async () => {
    const cwd = folder({ "a/settings.yaml": shop()["settings.yaml"], "b/bad.yaml": INVALID });
    const env = { PAWL_PATH: "a", PAWL_OUTPUT: "json", PAWL_NAMESPACE: "" };
    expect(JSON.parse((await pawl(["validate"], { cwd, env })).stdout)).toMatchObject({ valid: true, objects: 1 });
    expect((await pawl(["validate", "--path", "b"], { cwd, env })).code).toBe(1);
  });

  it("reports each error at a place that opens from here, in colour only when asked", async () => {
    const cwd = folder({ "prod/db.yaml": database().replace("replicas", "replikas") });
    const plain = await pawl(["validate", "prod"], { cwd, env: { FORCE_COLOR: "1", NO_COLOR: "1" } });
    expect(plain.code).toBe(1);
    expect(plain.stdout).toMatch(/^prod\/db.yaml:5:3: error: .*replicas/m);
    expect(plain.stdout).not.toContain("\x1b");
    expect((await pawl(["validate", "prod"], { cwd, env: { FORCE_COLOR: "1" } })).stdout).toContain("\x1b[");
  });

  it("reports an Operation that names what the files lack", async () => {
    const cwd = folder({ ...shop(), "op.yaml": operation("restart", "type: Restart, pool: hot") });
    const { code, stdout } = await pawl(["validate"], { cwd });
    expect(code).toBe(1);
    expect(stdout).toMatch(/^op.yaml:4:\d+: error: .*hot/m);
  });

  it("makes an unknown Kubernetes field a warning under --allow-unknown-fields, and false means no", async () => {
    const cwd = folder({ "a.yaml": `${shop()["settings.yaml"]}future: true\n` });
    expect((await pawl(["validate"], { cwd, env: { PAWL_ALLOW_UNKNOWN_FIELDS: "false" } })).code).toBe(1);
    const allowed = await pawl(["validate", "--allow-unknown-fields"], { cwd });
    expect(allowed).toMatchObject({ code: 0, stdout: expect.stringContaining("a.yaml:5:1: warning") });
  });

  it("ends quietly when its reader has gone", async () => {
    const { child, result } = await startPawl(["validate"], { cwd: folder(shop()) });
    child.stdout.destroy();
    expect(await result).toMatchObject({ code: 0, stderr: "" });
  });

  it("plans a folder that is in no repository, and says what it assumes", async () => {
    const { code, stdout } = await pawl(["plan", "--offline", "--exit-code"], { cwd: folder(shop()) });
    expect(code).toBe(2);
    expect(stdout).toMatch(/empty/);
    expect(stdout).toContain("db-2");
  });

  it("says so when there is no kubeconfig", async () => {
    const { code, stderr } = await pawl(["plan"], { cwd: folder(shop()) });
    expect(code).toBe(1);
    expect(stderr).toMatch(/^pawl: .*kubeconfig/);
  });

  it("gives a tour, and the commands that it ends with work", async () => {
    const repo = join(scratch(), "my tour");
    const { code, stdout, stderr } = await pawl(["demo", repo]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(stdout).toMatch(/Replace.*web-2.*Replace.*web-1.*Replace.*web-0.*ImagePullBackOff.*git revert/s);
    expect(stdout).toMatch(/Pause.*producer.*Pause.*consumer.*Replace.*buffer-0.*Resume.*consumer.*Resume.*producer/s);
    expect(git(repo, "log", "--format=%s", "pawl-status-simulated")).toMatch(/Converged.*Stalled.*Converged/s);

    const lines = stdout.match(/^ {2}(git -C|pawl plan --simulate) .*/gm);
    const script = `set -e; pawl() { "$NODE" "$COMMAND" "$@" --exit-code; }\n${lines.join("\n")}`;
    const env = { PATH: process.env.PATH, NODE: process.execPath, COMMAND: await builtCommand() };
    expect(lines).toHaveLength(3);
    expect(spawnSync("sh", ["-c", script], { env, encoding: "utf8" })).toMatchObject({ status: 0, stderr: "" });
    expect((await pawl(["demo", repo])).stderr).toContain("is not empty");
  });
});

describe("a duration", () => {
  it.each([
    ["90s", 90_000],
    ["10m", 600_000],
    ["1h30m", 5_400_000],
    ["1.5s", 1500],
    ["250ms", 250],
  ])("reads %s", (text, value) => {
    expect(parseDuration(text)).toBe(value);
  });

  it.each(["", "10", "0s", "-1s", "1d", "1s ", "x1s", "1m5"])("refuses %j", (text) => {
    expect(() => parseDuration(text)).toThrow("not a duration");
  });
});
