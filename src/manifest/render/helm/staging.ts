import type { Capabilities } from "../../../api/capabilities.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import kubernetes from "../../../api/generated/kubernetes.json" with { type: "json" };
import type { Surroundings } from "../renderer.ts";
import { assemble } from "./assemble.ts";
import type { ChartSources } from "./gather.ts";
import type { Inquiry } from "./inquiry.ts";
import type { InlineValues, Release } from "./release.ts";
import type { Staged } from "./template.ts";
import { readValues, type ValuesFile } from "./values.ts";

/** All that a release is rendered from. */
export interface Job {
  readonly release: Release;
  readonly sources: ChartSources;
  readonly layers: readonly (ValuesFile | InlineValues)[];
  readonly capabilities: Capabilities | undefined;
  readonly surroundings: Surroundings;
  readonly inquiry: Inquiry;
}

const ASSUMED: Capabilities = {
  version: kubernetes.release,
  apis: [...new Set(kubernetes.kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))],
};

export async function stage(job: Job): Promise<Staged & { readonly diagnostics: readonly Diagnostic[] }> {
  const { release, capabilities = ASSUMED } = job;
  const [values, chart] = [readValues(job.layers), await assemble(job.sources, release.place, job.surroundings)];
  const diagnostics = [...values.diagnostics, ...chart.diagnostics];
  return { release, capabilities, chart, values, unserved: new Set(), diagnostics };
}
