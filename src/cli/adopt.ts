import type { Command } from "commander";
import { parseName, type Settings } from "../reconcile/settings.ts";
import { safeText } from "../status/plain-text.ts";
import { CLUSTER_FLAGS, FLAGS, settingsOf, withExamples, withFlags } from "./flags.ts";
import { print } from "./output.ts";

export function registerAdopt(program: Command): void {
  const command = program
    .command("adopt")
    .description("Write the Workload that gates a running StatefulSet, for you to commit")
    .argument("<statefulset>", "namespace/name, or a name in --namespace")
    .action(adopt);
  withFlags(command, FLAGS.repo, FLAGS.path, ...CLUSTER_FLAGS, FLAGS.cacheDir);
  withExamples(command, ["pawl adopt shop/db", "It changes nothing in the cluster"]);
}

async function adopt(name: string, options: Partial<Settings>): Promise<void> {
  const [{ openWorkTree }, { addWorkload }, { inspectStatefulSet }, { adoptionText }, { declaredSet }] =
    await Promise.all([
      import("./work-tree.ts"),
      import("../manifest/edit/index.ts"),
      import("../reconcile/run/adopt.ts"),
      import("../report/adoption.ts"),
      import("../api/stateful-set.ts"),
    ]);
  const settings = settingsOf(options);
  const { root, draft, shown } = await openWorkTree(settings);
  const { file, workload, manifests } = await addWorkload(draft, parseName(name, settings.namespace));
  const declared = declaredSet(workload, manifests.objects);
  const { set, seen } = await inspectStatefulSet(settings, workload, declared);
  draft.save(root);
  print(`${safeText(shown(file))}\n`);
  process.stderr.write(safeText(adoptionText(set, seen, declared)));
}
