import pMap from "p-map";
import type { Checkup } from "../../api/checkup.ts";
import { Failure } from "../../api/failure.ts";
import { keyOf, type Named } from "../../api/names.ts";
import { suggestion } from "../../manifest/findings/suggest.ts";
import { groupsOf } from "../../plan/index.ts";
import { connectDuring } from "../cluster/connect.ts";
import { readValidWorkTree } from "../preview/work-tree.ts";
import { parseName, type Settings } from "../settings.ts";
import { examine } from "./examine.ts";

const AT_ONCE = 8;

/** `pawl check`: one Workload of the work tree, or all of them. `onBegin` is told of each before its hooks run. */
export async function check(
  settings: Settings,
  named: string | undefined,
  onBegin: (key: string) => void,
): Promise<readonly Checkup[]> {
  refusePullRequest(settings.env ?? process.env);
  const [{ cluster, close }, { manifests }] = await connectDuring(settings, "read", (connecting) =>
    readValidWorkTree(settings, connecting, "No hook was run, because the manifests are invalid:"),
  );
  try {
    const key = named && keyOf(parseName(named, settings.namespace));
    const isAsked = (one: Named): boolean => key === undefined || keyOf(one) === key;
    const asked = manifests.workloads.filter(isAsked);
    if (asked.length === 0) {
      const hint = key === undefined ? " Check --path." : suggestion(key, manifests.workloads.map(keyOf));
      throw new Failure(`The work tree has no Workload${key === undefined ? "" : ` ${key}`}.${hint}`);
    }
    // Only the cluster shows which of the others in the namespace are its siblings.
    const namespaces = new Set(asked.map(({ namespace }) => namespace));
    const workloads = manifests.workloads.filter(({ namespace }) => namespaces.has(namespace));
    const policy = { source: settings.name, drift: "report", allowPrune: false } as const;
    const desired = { ...manifests, workloads, policy };
    const view = await cluster.observe(desired);
    const groups = groupsOf(desired, view).filter(({ members }) => members.some(isAsked));
    const checkups = await pMap(
      groups,
      ({ members }) => {
        onBegin(members.map(keyOf).join(", "));
        return examine(cluster, view, desired, members);
      },
      { concurrency: AT_ONCE },
    );
    return checkups.flat().filter(isAsked);
  } finally {
    await close();
  }
}

/** The hooks of a pull request are a stranger's commands, and would run inside the database's Pods. */
function refusePullRequest(env: NonNullable<Settings["env"]>): void {
  const isProposed =
    /^(pull_request|merge_group)/.test(env.GITHUB_EVENT_NAME ?? "") || env.CI_MERGE_REQUEST_IID || env.BITBUCKET_PR_ID;
  if (isProposed)
    throw new Failure(
      "pawl check runs the work tree's hooks in your Pods, so it never runs for a pull request. Use pawl plan.",
    );
}
