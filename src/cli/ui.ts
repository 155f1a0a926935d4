import type { Command } from "commander";
import type { Address } from "../reconcile/listen.ts";
import type { Settings } from "../reconcile/settings.ts";
import { addressFlag, durationFlag, FLAGS, flag, settingsOf, withExamples, withFlags } from "./flags.ts";
import { interruption, print, whenAborted } from "./output.ts";

interface Options extends Partial<Settings> {
  readonly listen: Address;
  readonly poll: number;
  readonly forgeUrl?: string;
}

export function registerUi(program: Command): void {
  const command = program
    .command("ui")
    .description("Serve a read-only page from the status branches; needs no cluster")
    .action(ui);
  withFlags(
    command,
    addressFlag("--listen", "where to serve it", "127.0.0.1:8081"),
    durationFlag("--poll", "how often to read the status branches while the page is open", "10s"),
    FLAGS.forgeUrl,
    FLAGS.repo,
    flag("--status-branch <name>", "one to show beside those called pawl-status and pawl-status-*"),
    FLAGS.cacheDir,
  );
  withExamples(command, ["pawl ui --repo https://example.com/shop.git", "Every name of that repository"]);
}

async function ui(options: Options): Promise<void> {
  const signal = interruption();
  const [{ repositoryOf }, { servePage }] = await Promise.all([
    import("../reconcile/commits/source.ts"),
    import("../reconcile/watch/page.ts"),
  ]);
  const { listen, poll, statusBranch, forgeUrl } = options;
  const repository = await repositoryOf(settingsOf(options), signal);
  const page = await servePage(repository, listen, "--listen", { poll, statusBranch, forge: forgeUrl });
  print(`The page is at ${page.url}\n`);
  if (repository.checkout)
    print("It shows this checkout as last fetched. To follow the remote, give its URL as --repo.\n");
  await whenAborted(signal);
  await page.close();
}
