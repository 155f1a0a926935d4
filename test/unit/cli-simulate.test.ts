import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { git, TestRepository } from "../support/git.ts";
import { database, shop, signed, told } from "../support/manifests/shop.ts";
import { pawl, startPawl } from "../support/pawl.ts";
import { until } from "../support/wait.ts";

/** Commands run in the clone, with every default but the cache. */
function checkout(onTestFinished) {
  const repo = new TestRepository();
  onTestFinished(() => repo.remove());
  const env = { PAWL_SIMULATE: "true", PAWL_CACHE_DIR: join(repo.root, "cache") };
  const run = (...args) => pawl(args, { cwd: repo.work, env });
  const json = async (...args) => JSON.parse((await run(...args, "-o", "json")).stdout);
  repo.commit(shop());
  return { repo, env, run, json };
}

describe.concurrent("with --simulate", () => {
  it("keeps its cluster between runs, on a status branch of its own", async ({ onTestFinished }) => {
    const { repo, run, json } = checkout(onTestFinished);
    expect((await run("status")).stderr).toContain("has no branch pawl-status-simulated");
    const first = await run("reconcile");
    expect(first).toMatchObject({ code: 0, stderr: "", stdout: expect.stringMatching(/^Simulated.*Create.*db-2/s) });
    expect(first.stdout).not.toContain("\x1b");
    expect(git(repo.work, "branch", "--format=%(refname:short)")).toBe("main\npawl-status-simulated");
    expect((await run("plan", "--exit-code")).code).toBe(0);

    writeFileSync(join(repo.work, "db.yaml"), database({ image: "db:2" }));
    expect(await run("plan", "--exit-code")).toMatchObject({ code: 2, stdout: expect.stringMatching(/db:1.*db:2/s) });
    expect(told((await json("plan", "--offline")).steps)).toEqual(["Replace db-2", "Replace db-1", "Replace db-0"]);
    expect((await json("plan", "--ref", "main")).steps).toEqual([]);
    expect(await json("status")).toMatchObject({ phase: "Converged", simulated: true });
  });

  it("prints Markdown alone, and tells a stall by the status's exit code", async ({ onTestFinished }) => {
    const { repo, run } = checkout(onTestFinished);
    expect((await run("plan", "-o", "markdown")).stdout).toMatch(/^#.*db-2/s);
    const deployed = await run("reconcile", "-o", "markdown");
    expect(deployed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^#.*Converged/) });
    expect(deployed.stderr).toContain("Create");
    expect((await run("status", "--exit-code")).code).toBe(0);

    repo.commit({ "db.yaml": database({ image: "db:broken", deadline: 60 }) });
    expect((await run("reconcile")).code).toBe(1);
    const stalled = await run("status", "--exit-code", "-o", "markdown");
    expect(stalled).toMatchObject({ code: 1, stdout: expect.stringMatching(/^#.*Stalled.*ImagePullBackOff/s) });
  });

  it("suspends and resumes", async ({ onTestFinished }) => {
    const { repo, run, json } = checkout(onTestFinished);
    await run("reconcile");
    expect(await run("suspend", "bd")).toMatchObject({ code: 1, stderr: expect.stringContaining("It has default/db") });
    expect((await run("suspend", "db", "--reason", "restoring")).code).toBe(0);
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    expect((await run("reconcile")).code).toBe(2);
    expect((await run("status", "--exit-code")).code).toBe(2);
    const { workloads, steps } = await json("status");
    expect(workloads).toMatchObject([{ suspended: "restoring" }]);
    expect(told(steps)).not.toContain("Replace db-2");
    await run("suspend");
    expect(await run("resume", "db")).toMatchObject({ code: 1, stdout: expect.stringContaining("still suspended") });
    expect((await run("resume")).stdout).toContain("Resumed everything.");
    expect(await run("reconcile")).toMatchObject({ code: 0, stdout: expect.stringContaining("Replace default/db-0") });
  });

  it("keeps a Secret's value out of its output, its cache and the status branch", async ({ onTestFinished }) => {
    const { repo, env, run } = checkout(onTestFinished);
    const value = "correct-horse-battery";
    repo.commit({
      "db.yaml": database({ replicas: 1 }).replace("configMapRef", "secretRef"),
      "secret.yaml": `apiVersion: v1\nkind: Secret\nmetadata: {name: settings}\nstringData: {password: ${value}}\n`,
    });
    const { code, output } = await run("reconcile");
    const cached = readdirSync(env.PAWL_CACHE_DIR, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const everything = [output, ...cached, git(repo.work, "log", "-p", "pawl-status-simulated")].join("\n");
    expect(code).toBe(0);
    expect(cached.join()).toContain("Secret/default/settings");
    expect(everything).not.toContain(value);
    expect(everything).not.toContain(Buffer.from(value).toString("base64"));
  });

  it("does not roll back to a checkout that is behind", async ({ onTestFinished }) => {
    const { repo, run } = checkout(onTestFinished);
    repo.commit({ "db.yaml": database({ image: "db:2" }) });
    await run("reconcile");
    git(repo.work, "reset", "-q", "--hard", "HEAD~");
    expect(await run("reconcile")).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow-rollback") });
  });

  it("runs as a daemon that takes only signed webhooks of a bounded size", async ({ onTestFinished }) => {
    const { repo, env } = checkout(onTestFinished);
    const options = { cwd: repo.work, env: { ...env, PAWL_WEBHOOK_SECRET: "s3cret" } };
    const { child, seen, result } = await startPawl(["run", "--listen", "0", "--poll", "1h"], options);
    onTestFinished(() => void child.kill("SIGKILL"));
    const [url] = await until("its address", async () => /http:\/\/127\.0\.0\.1:\d+/.exec(seen.stdout));
    const metrics = async () => (await fetch(`${url}/metrics`)).text();
    await until("convergence", async () => (await metrics()).includes('pawl_phase{phase="Converged"} 1'));
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
    expect((await fetch(`${url}/healthz`)).status).toBe(200);
    expect((await pawl(["run", "--listen", url.slice(7)], options)).stderr).toContain("Cannot listen on");

    const commit = repo.commit({ "db.yaml": database({ image: "db:2" }) });
    const post = async (init) => (await fetch(`${url}/webhook`, init)).status;
    expect(await post({ method: "POST" })).toBe(401);
    expect(await post(signed("wrong"))).toBe(401);
    expect(await post({ ...signed("s3cret"), body: "{ }" })).toBe(401);
    expect(await post({})).toBe(405);
    for (const declared of [true, false]) {
      const size = 25 * 1024 * 1024 + 1;
      const headers = { ...signed("s3cret").headers, ...(declared && { "content-length": size }) };
      const upload = request(`${url}/webhook`, { method: "POST", headers }).on("error", () => {});
      upload.write(Buffer.alloc(declared ? 1 : size));
      expect((await once(upload, "response"))[0].statusCode).toBe(413);
      upload.destroy();
    }
    expect(await metrics()).toContain("pawl_webhooks_total 0");
    expect(seen.stdout).not.toContain(commit);

    expect(await post(signed("s3cret"))).toBe(202);
    await until("the rollout", async () => (await metrics()).includes('pawl_steps_total{action="Replace"} 3'));
    child.kill("SIGTERM");
    const { code, stdout, stderr } = await result;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(stdout).not.toContain("s3cret");
    const log = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(log).toContainEqual(
      expect.objectContaining({ level: "info", msg: "step", action: "Replace", instance: "db-0" }),
    );
    expect(JSON.parse(git(repo.work, "show", "pawl-status-simulated:status.json")).commit).toBe(commit);
  });
});
