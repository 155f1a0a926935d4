import { execFile } from "node:child_process";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startDaemon } from "../daemon.ts";
import { scratch } from "../pawl.ts";
import { findTools, onPath } from "../tools.ts";
import { until } from "../wait.ts";

export const MEMBERS = ["db-0", "db-1", "db-2"];

/**
 * A real etcd of three members, to answer the hooks of Pods that have no containers. They run beside the cluster, on
 * Unix sockets, and go on running when their Pods are replaced.
 */
export async function startEtcd(onFinished) {
  const [{ etcd }, folder, bin] = [await findTools(), scratch("etcd"), scratch("bin")];
  const etcdctl = `#!/bin/sh\nexec '${dirname(etcd)}/etcdctl' --endpoints "unix://$HOSTNAME:2379" "$@"\n`;
  writeFileSync(join(bin, "etcdctl"), etcdctl, { mode: 0o755 });
  for (const program of ["sh", "cat", "grep", "printenv", "sed"]) symlinkSync(onPath(program), join(bin, program));

  for (const name of MEMBERS) {
    const settings = {
      name,
      "listen-peer-urls": `unix://${name}:2380`,
      "initial-advertise-peer-urls": `unix://${name}:2380`,
      "listen-client-urls": `unix://${name}:2379`,
      "advertise-client-urls": `unix://${name}:2379`,
      "initial-cluster": MEMBERS.map((one) => `${one}=unix://${one}:2380`),
      // Long, so that a busy machine causes no election. The first member calls the first one.
      "election-timeout": name === "db-0" ? 3000 : 20_000,
      "unsafe-no-fsync": true,
    };
    const flags = Object.entries(settings).map(([flag, value]) => `--${flag}=${value}`);
    onFinished(startDaemon("env", ["-C", folder, etcd, ...flags], join(folder, `${name}.log`)).stop);
  }

  /** Runs a command as in that member's container, which has only the programs above. */
  const exec = (member: string, [program, ...args]: string[]) =>
    new Promise<{ exitCode: number; stdout: string; stderr: string }>((resolve) => {
      if (!existsSync(join(bin, program))) return resolve({ exitCode: 127, stdout: "", stderr: "not found" });
      const env = { PATH: bin, HOSTNAME: member };
      const asInAPod = (text: string) => text.replaceAll("unix://", "http://");
      execFile(program, args, { cwd: folder, env }, (error, stdout, stderr) => {
        const exitCode = Number(error?.code ?? 0);
        resolve({ exitCode, stdout: asInAPod(stdout), stderr: asInAPod(stderr) });
      });
    });

  const statusOf = async (member) => (await exec(member, ["etcdctl", "endpoint", "status"])).stdout.split(", ");
  const leads = async (member) => (await statusOf(member))[4] === "true";
  const makeLeader = (member) =>
    until(`${member} to lead`, async () => {
      if (await leads(member)) return true;
      const [, id] = await statusOf(member);
      for (const one of MEMBERS) await exec(one, ["etcdctl", "move-leader", id]);
    });
  return { exec, leads, makeLeader };
}
