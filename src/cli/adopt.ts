import type { Command } from "commander";
import { Failure } from "../api/failure.ts";
import { parseName, type Settings } from "../reconcile/settings.ts";
import { CLUSTER_FLAGS, FLAGS, type Format, flag, settingsOf, withExamples, withFlags } from "./flags.ts";
import { activity, printJson, printLines, styleOf } from "./output.ts";

const ADOPTION_VERSION = 1;

interface Options extends Partial<Settings> {
  readonly release?: string;
  readonly repository?: string;
  readonly profile: boolean;
  readonly output: Format;
}

export function registerAdopt(program: Command): void {
  const command = program
    .command("adopt")
    .description("Write the files that put a running StatefulSet or Helm release under the gate, for you to commit")
    .argument("[statefulset]", "namespace/name, or a name in --namespace")
    .action(adopt);
  withFlags(
    command,
    flag("--release <namespace/name>", "adopt each StatefulSet of this Helm release"),
    flag("--repository <url|path>", "where its chart is; pawl then applies the release in place of Helm"),
    flag("--no-profile", "do not try profiles, which runs their asking hooks in the Pods"),
    FLAGS.textOrJson,
    FLAGS.repo,
    FLAGS.path,
    ...CLUSTER_FLAGS,
    FLAGS.cacheDir,
  );
  withExamples(
    command,
    ["pawl adopt --release shop/db --repository https://example.com/charts", "Move a release from Helm to pawl"],
    ["pawl adopt --release shop/db", "Gate it, and go on upgrading with Helm"],
    ["pawl adopt shop/db", "Gate one StatefulSet. None of these changes anything in the cluster"],
  );
}

async function adopt(statefulSet: string | undefined, options: Options): Promise<void> {
  const { release, repository, profile } = options;
  const named = statefulSet ?? release;
  if (named === undefined || (statefulSet && release)) throw new Failure("Name one StatefulSet, or give --release.");
  if (repository !== undefined && !release) throw new Failure("--repository needs --release.");
  if (release && options.simulate) throw new Failure("--release reads a real cluster, so it cannot have --simulate.");
  const [{ openWorkTree }, { adoptRelease, adoptSet }, { adoptionText }] = await Promise.all([
    import("./work-tree.ts"),
    import("../install/adopt/adopt.ts"),
    import("../report/adoption.ts"),
  ]);
  const settings = settingsOf(options);
  const name = parseName(named, settings.namespace);
  const { root, draft, shown } = await openWorkTree(settings);
  const { say, end } = activity("Reading the cluster");
  const job = { settings, root, draft, profile, say };
  const adoption = await (release ? adoptRelease(job, name, repository) : adoptSet(job, name)).finally(end);
  draft.save(root);
  const files = adoption.files
    .filter((file) => options.output === "json" || !/kustomization(\.ya?ml)?$/i.test(file))
    .map(shown);
  if (options.output === "json") return printJson({ version: ADOPTION_VERSION, ...adoption, files });
  printLines(files);
  process.stderr.write(adoptionText(adoption, styleOf(process.stderr)));
}
