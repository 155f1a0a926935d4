import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { digest, objectsAt } from "../../../api/json.ts";
import { keep, readKept } from "../../read/kept-file.ts";
import { type Exit, inPrivateFolder, oneLine, runProgram } from "../program.ts";
import type { Environment, Surroundings } from "../renderer.ts";
import { helmMissing, isLoopback, type RemoteChart } from "./release.ts";

/** The chart's archive. One that was downloaded before is not asked for again, so an outage does not matter then. */
export async function download(
  chart: RemoteChart,
  { downloads, env }: Pick<Surroundings, "env" | "downloads">,
): Promise<Uint8Array | Diagnostic> {
  const name = `${digest([chart.repository, chart.name, chart.version, chart.digest], 40)}.tgz`;
  const kept = downloads && readKept(join(downloads, name), checksum);
  if (kept) return kept;
  const archive = await inPrivateFolder([], (root) => pull(chart, root, env));
  if (downloads && archive instanceof Uint8Array) keep(join(downloads, name), archive, checksum);
  return archive;
}

function checksum(bytes: Uint8Array): Buffer {
  return createHash("sha256").update(bytes).digest();
}

type Helm = (...args: readonly string[]) => Promise<Exit>;

/** Downloading runs nothing of the chart, so it gets the user's own logins and proxies. It still gets no plugins. */
async function pull(chart: RemoteChart, root: string, userEnv: Environment): Promise<Uint8Array | Diagnostic> {
  const scratch = join(root, "helm");
  const env = { ...userEnv, HELM_PLUGINS: scratch, HELM_REPOSITORY_CACHE: scratch, HELM_CONTENT_CACHE: scratch };
  const helm: Helm = (...args) => runProgram("helm", args, { cwd: root, env });
  const exit = await (chart.repository.startsWith("oci:") ? pullFromRegistry : pullFromRepository)(chart, helm);
  const refusal = (code: string, fault: string): Diagnostic => {
    const message = `Chart ${chart.name} ${chart.version} of ${chart.repository} ${fault}`;
    return { severity: "error", code, message, ...chart.place };
  };
  if (exit.type === "missing") return helmMissing(chart.place);
  const file = readdirSync(root).find((name) => name.endsWith(".tgz"));
  if (exit.type === "failed" || !file) return refusal("DownloadFailed", `was not downloaded. ${oneLine(exit.said)}`);
  const archive = readFileSync(join(root, file));
  const actual = `sha256:${checksum(archive).toString("hex")}`;
  const [, manifest] = /^Digest: (\S+)$/m.exec(`${exit.stdout}\n${exit.said}`) ?? [];
  if (chart.digest === undefined || [actual, manifest].includes(chart.digest)) return archive;
  return refusal("WrongDigest", `has the digest ${manifest ?? actual}. Find out why before you change yours.`);
}

async function pullFromRegistry({ repository, name, version }: RemoteChart, helm: Helm): Promise<Exit> {
  const args = ["pull", `${repository.replace(/\/+$/, "")}/${name}`, `--version=${version}`];
  const exit = await helm(...args);
  const isPlain = exit.type === "failed" && exit.said.includes("HTTP response to HTTPS client");
  return isPlain && isLoopback(new URL(repository)) ? helm(...args, "--plain-http") : exit;
}

/** Helm sends the credentials of `helm repo add` only for a chart that is asked for by that repository's name. */
async function pullFromRepository({ repository, name, version }: RemoteChart, helm: Helm): Promise<Exit> {
  const listed = await helm("repo", "list", "--output=json");
  const added = listed.type === "done" ? objectsAt(JSON.parse(String(listed.stdout) || "[]")) : [];
  const alias = added.find(({ url }) => String(url).replace(/\/+$/, "") === repository.replace(/\/+$/, ""))?.name;
  if (typeof alias !== "string") return helm("pull", name, `--repo=${repository}`, `--version=${version}`);
  const update = await helm("repo", "update", alias);
  return update.type === "done" ? helm("pull", `${alias}/${name}`, `--version=${version}`) : update;
}
