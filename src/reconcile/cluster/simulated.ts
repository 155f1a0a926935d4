import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { Failure, messageOf } from "../../api/failure.ts";
import { digest, isObject, numberAt, parseJson } from "../../api/json.ts";
import { GitFailure } from "../../git/index.ts";
import { ModelCluster } from "../../model/index.ts";
import { formatJson } from "../../status/index.ts";
import { repositoryOf } from "../commits/source.ts";
import { cacheDirOf, type Settings } from "../settings.ts";

const SIMULATION_VERSION = 1;

type State = ModelCluster["state"];

/** The model, as the last run for this repository and name left it. */
export async function openSimulation(
  settings: Settings,
  keep: boolean,
): Promise<{ readonly cluster: ModelCluster; close(): Promise<void> }> {
  const file = await simulationFile(settings);
  const cluster = new ModelCluster({ source: settings.name, state: await readSimulation(file) });
  const close = async () => {
    await cluster.close();
    if (keep) await writeSimulation(file, cluster.state);
  };
  return { cluster, close };
}

async function simulationFile(settings: Settings): Promise<string> {
  let location = resolve(settings.repo);
  try {
    const repository = await repositoryOf(settings);
    location = repository.checkout?.root ?? repository.location;
  } catch (error) {
    if (!(error instanceof GitFailure)) throw error;
  }
  return join(cacheDirOf(settings), "simulations", `${settings.name}-${digest(location)}.json`);
}

export async function readSimulation(file: string): Promise<State | undefined> {
  let saved: unknown;
  try {
    saved = parseJson(await readFile(file, "utf8"));
  } catch (error) {
    if (error instanceof Error && "code" in error && error.code === "ENOENT") return undefined;
    throw damaged(file, error instanceof SyntaxError ? "it is not JSON" : messageOf(error));
  }
  if (!isObject(saved)) throw damaged(file, "it is not a JSON object");
  const version = numberAt(saved, "version") ?? 0;
  if (version > SIMULATION_VERSION) {
    throw new Failure(`The simulated cluster in ${file} was saved by a newer pawl. Upgrade pawl, or delete the file.`);
  }
  if (version !== SIMULATION_VERSION || !isObject(saved.state)) throw damaged(file, "it holds no state");
  return saved.state as unknown as State;
}

function damaged(file: string, why: string): Failure {
  return new Failure(`The simulated cluster in ${file} cannot be read: ${why}. Delete the file to start afresh.`);
}

async function writeSimulation(file: string, state: State): Promise<void> {
  const text = formatJson({ version: SIMULATION_VERSION, state }, 2);
  const partial = `${file}.${process.pid}`;
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(partial, text, { mode: 0o600 });
    await rename(partial, file);
  } catch (error) {
    throw new Failure(`The simulated cluster was not saved to ${file}: ${messageOf(error)}`, { cause: error });
  }
}
