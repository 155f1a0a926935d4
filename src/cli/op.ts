import { type Command, InvalidArgumentError } from "commander";
import type { JsonObject, StringMap } from "../api/json.ts";
import type { Settings } from "../reconcile/settings.ts";
import { flagsOf } from "../reconcile/settings.ts";
import { commandLine } from "../status/commands.ts";
import { safeText } from "../status/plain-text.ts";
import { durationFlag, FLAGS, settingsOf, withExamples, withFlags } from "./flags.ts";
import { print } from "./output.ts";

type Pairs = readonly (readonly [string, string])[];

interface Options extends Pick<Settings, "repo" | "path" | "namespace" | "cacheDir">, JsonObject {
  readonly requests?: Pairs;
  readonly limits?: Pairs;
  readonly fromBackup?: Pairs;
  readonly timeout?: number;
}

function names(text: string, earlier: readonly string[] = []): string[] {
  const items = text.split(",").map((item) => item.trim());
  if (items.includes("")) throw new InvalidArgumentError("An item is empty.");
  return [...earlier, ...items];
}

function pairs(text: string, earlier: Pairs = []): Pairs {
  const found = [...earlier];
  for (const item of names(text)) {
    const [, key, value] = /^([^=]+)=(.+)$/.exec(item) ?? [];
    if (!key || !value) throw new InvalidArgumentError("Write name=value, with commas between several.");
    if (found.some(([other]) => other === key)) throw new InvalidArgumentError(`${key} is given twice.`);
    found.push([key, value]);
  }
  return found;
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text))
    throw new InvalidArgumentError("Write a whole number. It is the new size, not a difference.");
  return Number(text);
}

export function registerOp(program: Command): void {
  const command = program
    .command("op")
    .description("Write an Operation's file, for you to commit")
    .argument(
      "<type>",
      "Stop, Start, Restart, HorizontalScaling, VerticalScaling, VolumeExpansion, RebuildInstance, Switchover or Run",
    )
    .argument("<workload>", "name or namespace/name")
    .argument("[command...]", "Run: the program and its arguments, after --")
    // These are not read from the environment: a stray PAWL_FORCE or PAWL_POOL must not end up in a file.
    .option("--pool <name>", "Restart and scaling: only this pool")
    .option("--instances <names>", "Restart, RebuildInstance, Run: these instances", names)
    .option("--role <role>", "Run: the instances that hold this role")
    .option("--force", "Restart: skip the queue, the gate and the budget")
    .option("--replicas <count>", "HorizontalScaling: the new size", wholeNumber)
    .option("--offline <names>", "HorizontalScaling: instances to take offline", names)
    .option("--online <names>", "HorizontalScaling: instances to bring back", names)
    .option("--from-backup <volume=snapshot>", "HorizontalScaling, RebuildInstance: fill new volumes", pairs)
    .option("--container <name>", "VerticalScaling, Run: the container")
    .option("--requests <name=quantity>", "VerticalScaling: such as cpu=2,memory=4Gi", pairs)
    .option("--limits <name=quantity>", "VerticalScaling: such as memory=4Gi", pairs)
    .option("--volume <name>", "VolumeExpansion: the claim template")
    .option("--size <quantity>", "VolumeExpansion: the new size")
    .option("--in-place", "RebuildInstance: keep the name and DELETE its volumes")
    .option("--lost", "RebuildInstance: the member is dead, so remove it by force")
    .option("--target-node-name <node>", "RebuildInstance: where it goes")
    .option("--candidate <instance>", "Switchover: who takes over")
    .option("--after <names>", "wait for these Operations to succeed", names)
    .addOption(durationFlag("--timeout", "fail if it takes longer")())
    .action(writeOperation);
  withFlags(command, FLAGS.repo, FLAGS.path, FLAGS.namespace, FLAGS.cacheDir);
  withExamples(
    command,
    ["pawl op HorizontalScaling db --replicas 5", "Grow to five instances"],
    ["pawl op RebuildInstance shop/db --instances db-1 --lost", "Replace a dead member"],
    ["pawl op Run db --role primary -- psql -c CHECKPOINT", "Run a command once"],
  );
}

async function writeOperation(type: string, workload: string, command: string[], options: Options): Promise<void> {
  const { repo, path, namespace, cacheDir, requests, limits, fromBackup, timeout, ...plain } = options;
  const toMap = (entries: Pairs | undefined): StringMap | undefined => entries && Object.fromEntries(entries);
  const fields = {
    ...plain,
    ...(command.length > 0 && { container: undefined, exec: { container: plain.container, command } }),
    resources: (requests ?? limits) && { requests: toMap(requests), limits: toMap(limits) },
    fromBackup: fromBackup?.map(([volume, snapshot]) => ({ volume, snapshot })),
    timeoutSeconds: timeout && Math.ceil(timeout / 1000),
  };
  const [{ openWorkTree }, { addOperation }] = await Promise.all([
    import("./work-tree.ts"),
    import("../manifest/edit/index.ts"),
  ]);
  const { root, draft, shown } = await openWorkTree(settingsOf({ repo, path, namespace, cacheDir }));
  const file = await addOperation(draft, { type, workload, fields }, new Date());
  draft.save(root);
  print(`${safeText(shown(file))}\n`);
  const given = flagsOf(settingsOf({ path, namespace }));
  const preview = commandLine(["pawl", "plan"], { repo: repo === "." ? undefined : repo, ...given });
  process.stderr.write(
    `It runs once you have committed and pushed it. With your cluster's flags, this shows its steps: ${preview}\n`,
  );
}
