import type { Command } from "commander";
import { WAIT_EXIT_CODES, type Waited } from "../api/waited.ts";
import type { Settings } from "../reconcile/settings.ts";
import { safeLine } from "../status/plain-text.ts";
import { durationFlag, FLAGS, type Format, settingsOf, withExamples, withFlags } from "./flags.ts";
import { activity, interruption, isTerminal, print, printJson, styleOf } from "./output.ts";

const WAIT_VERSION = 1;

interface Options extends Partial<Settings> {
  readonly timeout?: number;
  readonly output: Format;
}

export function registerWait(program: Command): void {
  const command = program
    .command("wait")
    .description("Wait until a Workload has rolled out, stalled or come to a hold; read only the cluster")
    .argument("<workload>", "name or namespace/name")
    .action(wait);
  withFlags(
    command,
    durationFlag("--timeout", "stop waiting after this long (default: 1h)"),
    FLAGS.textOrJson,
    FLAGS.namespace,
    FLAGS.stateNamespace,
    FLAGS.kubeconfig,
    FLAGS.context,
  );
  withExamples(command, ["pawl wait shop/db --timeout 30m", "After helm upgrade, beside the daemon"]);
}

async function wait(name: string, options: Options): Promise<void> {
  const [{ waitFor }, { waitedText, waitingLine }] = await Promise.all([
    import("../reconcile/watch/wait.ts"),
    import("../report/waited.ts"),
  ]);
  const busy = activity("Reading the cluster");
  const tell = (waited: Waited) => {
    if (isTerminal(process.stderr)) busy.say(waitingLine(waited));
    else process.stderr.write(`${safeLine(waitingLine(waited))}\n`);
  };
  const course = { timeout: options.timeout, signal: interruption() };
  const waited = await waitFor(settingsOf(options), name, course, tell).finally(busy.end);
  if (options.output === "json") printJson({ version: WAIT_VERSION, ...waited });
  else print(waitedText(waited, styleOf(process.stdout)));
  process.exitCode = WAIT_EXIT_CODES[waited.phase];
}
