import { setTimeout as sleep } from "node:timers/promises";
import type { Capabilities } from "../../../api/capabilities.ts";
import kubernetes from "../../../api/generated/kubernetes.json" with { type: "json" };
import { describePlace, hasErrors } from "../../findings/report.ts";
import { inPrivateFolder } from "../program.ts";
import {
  type Blanks,
  failed,
  type Output,
  type Revealed,
  type Surroundings,
  together,
  unrevealed,
} from "../renderer.ts";
import { revealValues } from "../sops.ts";
import { assemble } from "./assemble.ts";
import { fillBlanks, withBlanks } from "./blanks.ts";
import { withCounts } from "./counts.ts";
import type { ChartSources } from "./gather.ts";
import type { InlineValues, Release } from "./release.ts";
import { CHART_FOLDER, type Staged, template } from "./template.ts";
import { readValues, type Values, type ValuesFile, withDummies, withPlainText } from "./values.ts";

/** All that a release is rendered from. */
export interface Job {
  readonly release: Release;
  readonly sources: ChartSources;
  readonly layers: readonly (ValuesFile | InlineValues)[];
  readonly capabilities: Capabilities | undefined;
  readonly surroundings: Surroundings;
}

const ASSUMED: Capabilities = {
  version: kubernetes.release,
  apis: [...new Set(kubernetes.kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))],
};

async function staged(job: Job, values: Values, work: (staged: Staged) => Promise<Output>): Promise<Output> {
  const { release, capabilities = ASSUMED } = job;
  const chart = await assemble(job.sources, release.place, job.surroundings);
  const diagnostics = [...values.diagnostics, ...chart.diagnostics];
  if (hasErrors(diagnostics)) return failed(...diagnostics);
  const files = [...chart.files].map(([path, { bytes }]) => [`${CHART_FOLDER}/${path}`, bytes] as const);
  const output = await inPrivateFolder(files, (root) => work({ root, release, capabilities, chart, values }));
  return { ...output, diagnostics: [...diagnostics, ...output.diagnostics] };
}

export function renderWithStandIns(job: Job): Promise<Output> {
  const values = readValues(job.layers);
  const dummies = values.encrypted.length > 0;
  return staged(job, values, async (stage) => {
    // A value made from the clock has to differ too, so the second render is a second later and on another date.
    const readsClock = [...stage.chart.files.values()].some(({ bytes }) => CLOCK.test(String(Buffer.from(bytes))));
    const render = async (variant: 0 | 1, later = false) => {
      if (later) await sleep(1000);
      const timeZone = readsClock ? (later ? "Etc/GMT-14" : "Etc/GMT+12") : undefined;
      return template(stage, { values: withDummies(values, variant), dummies, timeZone });
    };
    const early = Promise.all([render(0), dummies ? render(1) : undefined]);
    const again = await (readsClock ? early.then(() => render(0, true)) : render(0));
    const [first, other] = await early;
    const broken = [first, again, other].find((output) => output && hasErrors(output.diagnostics));
    if (broken) return failed(...broken.diagnostics);
    const counted = await withCounts(first, withDummies(values, 0), values, (probed) =>
      template(stage, { values: probed, dummies: true }),
    );
    return { ...withBlanks(job.release, counted, again, other), encrypted: values.encrypted.map(({ file }) => file) };
  });
}

const CLOCK = /\{\{(?!-? ?\/\*)[^}]*[\s({]now[\s|)}]/;

export async function renderForReal(job: Job, blanks: Blanks): Promise<Revealed> {
  const values = readValues(job.layers);
  const { env } = job.surroundings;
  const plain = together(await Promise.all(values.encrypted.map(({ file, text }) => revealValues(file, text, env))));
  if (plain.failures.length > 0) return { ...plain, values: new Map() };
  const real = await staged(job, values, (stage) => template(stage, { values: withPlainText(values, plain) }));
  const error = real.diagnostics.find(({ severity }) => severity === "error");
  if (!error) return fillBlanks(job.release, blanks, real);
  const { file = "", line = 1, column = 1 } = error;
  // Helm may quote a decrypted value in any form.
  const hidden = blanks.encrypted && error.code === "HelmFailed";
  const why = hidden ? "it refuses its decrypted values, and its message is not shown" : error.message;
  return unrevealed(`Chart ${job.release.name} failed at ${describePlace({ file, line, column })}: ${why}`);
}
