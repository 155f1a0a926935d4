import type { SshAddress } from "./address.ts";
import { Conversation, type Reply } from "./conversation.ts";
import { GitFailure, quoteOutput } from "./failure.ts";
import { packets, refusal } from "./packets.ts";
import type { ProgramContext } from "./program.ts";
import type { Service, Transport } from "./transport.ts";

type Command = (service: Service) => [string, ...string[]];

const SSH_OPTIONS = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  "ConnectTimeout=30",
  "ServerAliveInterval=20",
  "SendEnv=GIT_PROTOCOL",
];

/** How long a program waits for the next request. A commit's files take several, and each login to ssh is dear. */
const LINGER_MS = 2000;

export function sshTransport(address: SshAddress, context: ProgramContext): Transport {
  const { GIT_SSH_COMMAND: custom, GIT_SSH: program } = context.env;
  const command: Command = (service) => {
    const args = [
      ...SSH_OPTIONS.flatMap((option) => ["-o", option]),
      ...(address.port ? ["-p", address.port] : []),
      address.destination,
      `${service} '${address.path.replaceAll("'", "'\\''")}'`,
    ];
    return custom ? ["sh", "-c", `${custom} "$@"`, "ssh", ...args] : [program || "ssh", ...args];
  };
  return programTransport(address.location, command, context);
}

/** Git itself serves a local repository, since it knows every layout and takes the locks that other gits respect. */
export function localTransport(location: string, gitDirectory: string, context: ProgramContext): Transport {
  const command: Command = (service) => [
    "git",
    "-c",
    "uploadpack.allowAnySHA1InWant=true",
    "-c",
    "uploadpack.allowFilter=true",
    service.slice("git-".length),
    gitDirectory,
  ];
  // A partial clone may have to get blobs from its own origin.
  return programTransport(location, command, { ...context, env: { GIT_NO_LAZY_FETCH: "0", ...context.env } });
}

/** Git remembers refs and shallow commits for as long as it runs, so only a request by id may follow another. */
function programTransport(location: string, command: Command, context: ProgramContext): Transport {
  let idle:
    | { readonly conversation: Conversation; readonly isUnused: boolean; readonly timer: NodeJS.Timeout }
    | undefined;
  const take = () => {
    const conversation = idle?.conversation;
    clearTimeout(idle?.timer);
    idle = undefined;
    return conversation;
  };
  const keep = (conversation: Conversation, isUnused: boolean) => {
    take()?.close();
    idle = { conversation, isUnused, timer: setTimeout(() => take()?.close(), LINGER_MS).unref() };
  };
  const outputOf = ({ output, failure }: Reply) => {
    if (failure === undefined) return output;
    const error = [...packets(output)].find(({ data }) => data?.toString("latin1", 0, 4) === "ERR ")?.data;
    throw error && !DENIED.test(String(error))
      ? refusal(location, error.toString("utf8", 4))
      : explain(location, `${failure} ${error ?? ""}`);
  };

  return {
    location,
    async exchange(service, body, version, byId) {
      const kept = body && version === 2 && (byId || idle?.isUnused) ? take() : undefined;
      const reply = await kept?.ask(body);
      // A connection that was dropped while it waited has said nothing.
      if (kept && reply?.output.length) {
        const output = outputOf(reply);
        keep(kept, false);
        return output;
      }
      const conversation = new Conversation(command(service), context, version);
      const advertisement = outputOf(await conversation.ask());
      const goesOn = advertisement.toString("latin1", 4, 13) === "version 2";
      const output = body
        ? outputOf(await (goesOn ? conversation.ask(body) : conversation.finish(body)))
        : advertisement;
      if (goesOn) keep(conversation, !body);
      else if (!body) conversation.close();
      return output;
    },
  };
}

const DENIED = /permission|denied|read.only/i;

function explain(location: string, output: string): GitFailure {
  const said = quoteOutput(output);
  if (/Host key verification failed/.test(output)) {
    const problem = /HAS CHANGED/.test(output) ? "differs from the one in known_hosts" : "is not in known_hosts";
    return new GitFailure("denied", `the ssh host key of ${location} ${problem}: verify it, then record it there`);
  }
  if (/not our ref/.test(output)) return refusal(location, output);
  if (DENIED.test(output)) return new GitFailure("denied", `${location} refused access: ${said}`);
  if (/not appear to be a git repository|repository not found/i.test(output)) {
    return new GitFailure("no-repository", `no repository at ${location}: ${said}`);
  }
  return new GitFailure("unreachable", `cannot reach ${location}: ${said}`);
}
