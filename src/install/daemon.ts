import { join, posix } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { Failure } from "../api/failure.ts";
import { parseAddress } from "../git/address.ts";
import { originOf } from "../git/forge.ts";
import { withSession } from "../kubernetes/index.ts";
import { type Access, accessFor } from "../kubernetes/needs.ts";
import { INVALID_ALREADY } from "../manifest/edit/draft.ts";
import { connectDuring, connectOptionsOf } from "../reconcile/cluster/connect.ts";
import { readValidWorkTree } from "../reconcile/preview/work-tree.ts";
import { DEFAULT_SETTINGS, flagsOf, type Settings } from "../reconcile/settings.ts";
import { commandLine } from "../status/commands.ts";
import { type Daemon, deploymentText, SSH_FILES } from "./deployment.ts";
import { create, type Scaffolded } from "./files.ts";
import { rolesText } from "./roles.ts";

/** No registry can have this name, so a Deployment left like this runs no stranger's image. */
const IMAGE_PLACEHOLDER = `YOUR_REGISTRY/pawl:${manifest.version}`;

export interface DaemonChoice {
  readonly image?: string;
  /** The repository's address as the daemon reaches it. By default the checkout's `origin`. */
  readonly remote?: string;
}

/** `pawl init --daemon`. It reads the work tree and the cluster, and writes to the first only. */
export async function scaffoldDaemon(settings: Settings, choice: DaemonChoice): Promise<Scaffolded> {
  const [{ close }, { manifests, source }] = await connectDuring(settings, "read", (cluster) =>
    readValidWorkTree(settings, cluster, INVALID_ALREADY),
  );
  await close();
  const root = source?.repository.checkout?.root;
  if (!source || root === undefined) throw new Failure("Run pawl init --daemon in a checkout of the repository.");
  const address = parseAddress(choice.remote ?? (await originOf(root)) ?? root);
  if (address.kind === "local") {
    throw new Failure(
      "The daemon needs the repository's https or ssh address. Add the remote origin, or give --remote.",
    );
  }
  const access = await withSession(connectOptionsOf(settings, "read"), (session) => accessFor(session, manifests));

  const name = settings.name === DEFAULT_SETTINGS.name ? undefined : settings.name;
  const flags = { ...flagsOf({ ...settings, path: source.path }), name };
  const daemon: Daemon = {
    name: name ? `pawl-${name}` : "pawl",
    namespace: settings.stateNamespace,
    image: choice.image ?? IMAGE_PLACEHOLDER,
    overSsh: address.kind === "ssh",
    variables: {
      PAWL_REPO: address.location,
      PAWL_BRANCH: flags.branch,
      PAWL_PATH: flags.path,
      PAWL_NAME: name,
      PAWL_NAMESPACE: flags.namespace,
      PAWL_STATE_NAMESPACE: flags.stateNamespace,
    },
  };
  // In a dot-folder, which is never read as manifests: the daemon must not be able to widen its own rights.
  const folder = posix.join(".pawl", name ? `daemon-${name}` : "daemon");
  const command = commandLine(["pawl", "init", "--daemon"], { ...flags, path: source.path });
  const roles = rolesText({ name: daemon.name, namespace: daemon.namespace }, access.permissions, command);
  const write = async (file: string, text: string, replace: boolean) => {
    const path = posix.join(folder, file);
    return { path, written: await create(join(root, path), text, { replace }) };
  };
  const files = [
    await write("access.yaml", roles, true),
    await write("deployment.yaml", deploymentText(daemon), false),
  ];
  return { files, todo: stepsLeft(daemon, access, folder, files[1]?.written === true) };
}

function stepsLeft(daemon: Daemon, access: Access, folder: string, isNew: boolean): readonly string[] {
  const { name, namespace, image, overSsh } = daemon;
  const secret = (suffix: string, ...sources: string[]) =>
    commandLine(["kubectl", "-n", namespace, "create", "secret", "generic", name + suffix, ...sources]);
  const credential = overSsh
    ? `Store a deploy key that may push, and the server's host key: ${secret("-files", ...SSH_FILES.map((file) => `--from-file=${file}`))}`
    : `Store a token that may push, from the file token: ${secret("", "--from-file=PAWL_GIT_TOKEN=token")}`;
  const steps = [
    ...access.unknownKinds.map(
      (kind) => `The cluster does not serve ${kind}, so no rule covers it. Install it, and run this command again.`,
    ),
    ...access.missingNamespaces.map((each) => `Create a namespace that has a Role: kubectl create namespace ${each}`),
    isNew && image === IMAGE_PLACEHOLDER && `In ${folder}/deployment.yaml, replace ${image} with your image of pawl.`,
    isNew && credential,
    isNew && `If the repository has encrypted files, put their key into the Secret ${name}, as SOPS_AGE_KEY for age.`,
    `Read the Roles, and apply them as an administrator: kubectl apply -f ${folder}`,
  ];
  return steps.filter((step) => typeof step === "string");
}
