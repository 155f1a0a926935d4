import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { Failure, messageOf } from "../api/failure.ts";
import type { DaemonOptions } from "../reconcile/daemon/index.ts";
import type { Settings } from "../reconcile/settings.ts";
import {
  addressFlag,
  CLUSTER_FLAGS,
  choiceFlag,
  durationFlag,
  FLAGS,
  flag,
  REPOSITORY_FLAGS,
  settingsOf,
  withExamples,
  withFlags,
} from "./flags.ts";
import { interruption } from "./output.ts";

interface Options extends Partial<Settings>, Omit<DaemonOptions, "signal" | "webhookSecret"> {
  readonly webhookSecretFile?: string;
}

export function registerRun(program: Command): void {
  const command = program
    .command("run")
    .description("Reconcile continuously, as a daemon")
    .action(async (options: Options) => {
      const signal = interruption();
      const webhookSecret = await readSecret(options.webhookSecretFile);
      const { runDaemon } = await import("../reconcile/daemon/index.ts");
      await runDaemon(settingsOf(options), { ...options, webhookSecret, signal });
    });
  withFlags(
    command,
    durationFlag("--poll", "how often to ask for the branch's tip", "30s"),
    durationFlag("--drift-interval", "the longest time between two passes", "5m"),
    addressFlag("--listen", "for /webhook, /metrics, /healthz and /readyz", "127.0.0.1:8080"),
    addressFlag("--ui-listen", "serve the page here, live (default: no page)"),
    FLAGS.forgeUrl,
    flag("--webhook-secret-file <file>", "holds the webhook's secret (default: $PAWL_WEBHOOK_SECRET, or no webhook)"),
    choiceFlag("--log-level <level>", "the least that is logged", ["info", "debug", "warn", "error"]),
    FLAGS.notifyUrl,
    FLAGS.noAdvance,
    FLAGS.allowRollback,
    FLAGS.drift,
    FLAGS.rebind,
    FLAGS.allowUnknownFields,
    ...REPOSITORY_FLAGS,
    ...CLUSTER_FLAGS,
  );
  withExamples(command, ["pawl run --repo https://example.com/shop.git --poll 15s", "Listens on loopback only"]);
}

/** Never a flag's value, which every user of the machine can see. */
async function readSecret(file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return process.env.PAWL_WEBHOOK_SECRET?.replace(/\r?\n$/, "") || undefined;
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    throw new Failure(`The webhook's secret cannot be read: ${messageOf(error)}`);
  });
  const secret = text.replace(/\r?\n$/, "");
  if (secret === "") throw new Failure(`${file} is empty, and a webhook needs a secret.`);
  return secret;
}
