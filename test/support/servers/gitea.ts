import { execFile } from "node:child_process";
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePorts, startDaemon } from "../daemon.ts";

const NOBODY = 65_534;

/** A real forge on loopback, with one user, `shop`. Its API has the shape of GitHub's. */
export async function startGitea(installed: string, { ssh = false } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "pawl-gitea-"));
  const [port, sshPort] = await freePorts(2);
  const url = `http://127.0.0.1:${port}`;
  const config = join(dir, "app.ini");
  writeFileSync(
    config,
    `WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
LOCAL_ROOT_URL = ${url}/
OFFLINE_MODE = true
DISABLE_SSH = ${!ssh}
START_SSH_SERVER = ${ssh}
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_LISTEN_PORT = ${sshPort}
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
`,
  );

  // Gitea runs only as an ordinary user, who cannot read a program in root's home, nor perhaps the checkout.
  const command = [installed, "--config", config];
  if (process.getuid() === 0) {
    command[0] = join(dir, "gitea");
    copyFileSync(installed, command[0]);
    for (const path of [dir, config]) chownSync(path, NOBODY, NOBODY);
    command.unshift("env", `--chdir=${dir}`, "setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups");
  }
  const [program, ...args] = command;
  const env = { PATH: process.env.PATH, HOME: dir };
  const daemon = startDaemon(program, [...args, "web"], join(dir, "gitea.log"), env);
  const stop = async () => {
    await daemon.stop();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };

  try {
    await daemon.ready(async () => (await fetch(`${url}/api/healthz`).catch(() => undefined))?.ok);
    const user = "admin user create --username shop --email shop@example.com --random-password";
    const flags = `${user} --must-change-password=false --access-token --access-token-scopes all`.split(" ");
    const { stdout } = await promisify(execFile)(program, [...args, ...flags], { env, cwd: dir });
    const [token] = /\b[0-9a-f]{40}\b/.exec(stdout);
    const api = async (method: string, path: string, body?: unknown) => {
      const headers = { authorization: `token ${token}`, "content-type": "application/json" };
      const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
      return response.json();
    };
    return { url, sshPort, token, api, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
