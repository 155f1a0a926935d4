import { Failure } from "../../api/failure.ts";
import type { Suspension } from "../../api/observed.ts";
import { GitFailure, maskCredentials } from "../../git/index.ts";
import type { PlanDocument } from "../../report/index.ts";
import { statusOf } from "../../status/index.ts";
import { withCluster } from "../cluster/connect.ts";
import { survey, workloadKey } from "../cluster/survey.ts";
import { repositoryOf } from "../commits/source.ts";
import { fetchStatusBranch } from "../commits/status-branch.ts";
import { DEFAULT_SETTINGS, type Settings } from "../settings.ts";
import { previewPlan } from "./preview.ts";

/** One or the other. A brake must come off even where git cannot be reached. */
export interface Resumption {
  readonly plan?: PlanDocument;
  readonly planError?: string;
}

/** What the commit that the cluster upholds would do once the suspension is lifted. Undefined if there is none to lift. */
export async function previewResumption(
  settings: Settings,
  workload: string | undefined,
): Promise<Resumption | undefined> {
  const key = workloadKey(settings, workload);
  const lifts = (one: Suspension) => key === undefined || one.workload === key;
  const [{ suspensions, objects }, progress] = await withCluster(settings, "read", (cluster) =>
    Promise.all([survey(cluster, settings), cluster.readProgress()]),
  );
  if (!suspensions.some(lifts) || !progress) return undefined;
  try {
    // The commit means what it does to the writer only with the writer's folder and namespace.
    const status = statusOf(await fetchStatusBranch(await repositoryOf(settings), settings));
    const path = objects.inventory?.binding?.path ?? settings.path;
    const namespace = status ? (status.flags?.namespace ?? DEFAULT_SETTINGS.namespace) : settings.namespace;
    return { plan: await previewPlan({ ...settings, path, namespace }, { ref: progress.commit, lifts }) };
  } catch (error) {
    if (!(error instanceof Failure || error instanceof GitFailure)) throw error;
    return { planError: `${maskCredentials(error.message)} Run this in an up-to-date clone, or give --repo.` };
  }
}
