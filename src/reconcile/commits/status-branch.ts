import { Failure } from "../../api/failure.ts";
import type { Repository } from "../../git/index.ts";
import { defaultStatusBranch, readStatusBranch, type Status, type StatusBranch, statusOf } from "../../status/index.ts";
import type { Settings } from "../settings.ts";
import { repositoryOf } from "./source.ts";

export function statusBranchOf(settings: Settings): string {
  return settings.statusBranch ?? defaultStatusBranch(settings.name, settings.simulate);
}

export async function fetchStatusBranch(repository: Repository, settings: Settings): Promise<StatusBranch> {
  return readStatusBranch((await repository.readBranch(statusBranchOf(settings)))?.files);
}

export async function readStatus(settings: Settings): Promise<Status> {
  const repository = await repositoryOf(settings);
  const status = statusOf(await fetchStatusBranch(repository, settings));
  if (status) return status;
  throw new Failure(
    `${repository.location} has no branch ${statusBranchOf(settings)}. pawl reconcile creates it; if that has run, check --name, --status-branch and --simulate.`,
  );
}
