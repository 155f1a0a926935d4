import type { Command } from "commander";
import type { Address } from "../reconcile/listen.ts";
import { addressFlag, flag, withExamples, withFlags } from "./flags.ts";

export function registerDemo(program: Command): void {
  const command = program
    .command("demo")
    .description("Take a tour on a model of a cluster")
    .argument("[folder]", "an empty or new folder for its repository (default: a temporary one)")
    .action(async (folder: string | undefined, options: { readonly ui?: boolean; readonly listen: Address }) => {
      if (options.ui) await (await import("./demo/show.ts")).show(folder, options.listen);
      else await (await import("./demo/tour.ts")).tour(folder);
    });
  withFlags(
    command,
    flag("--ui", "show it on the page, until Ctrl-C"),
    addressFlag("--listen", "where --ui serves the page", "127.0.0.1:8081"),
  );
  withExamples(
    command,
    ["pawl demo", "Deploy, plan, roll out, stall, revert, then pause and drain"],
    ["pawl demo --ui", "Watch a rollout, a stall and a revert in a browser"],
  );
}
