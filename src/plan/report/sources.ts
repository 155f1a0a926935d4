import type { Workload } from "../../api/desired.ts";
import { describeKey, describeObject } from "../../api/objects.ts";
import type { Drift, WorkloadReport } from "../../api/plan.ts";
import type { World } from "../facts/facts.ts";
import { belongingsOf } from "../goal/belongings.ts";
import { manifestDigest } from "../goal/written.ts";
import { amend } from "../record/draft.ts";

/** Adds what a Workload is made of: its manifest's digest, and whatever of its objects has drifted. */
export function withSources(
  { observed, catalog }: World,
  report: WorkloadReport,
  manifest: Workload | undefined,
  drift: { readonly own: readonly Drift[]; readonly plain: ReadonlySet<string> },
): WorkloadReport {
  const drifted = new Set(drift.own.map(describeObject));
  if (drift.plain.size > 0) {
    const { needed, optional } = belongingsOf(report, manifest, observed, catalog);
    for (const name of [...needed, ...optional].map(describeKey)) if (drift.plain.has(name)) drifted.add(name);
  }
  return amend(report, {
    declared: manifest && manifestDigest(manifest, catalog),
    drifted: drifted.size > 0 ? [...drifted] : undefined,
  });
}
