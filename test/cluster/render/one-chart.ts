import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { onTestFinished, vi } from "vitest";
import { scratch } from "../../support/pawl.ts";
import { chart, chartFiles, dataTemplate } from "../../support/renderers.ts";
import { onPath } from "../../support/tools.ts";
import { yaml } from "../../unit/manifest/load.ts";

export const settings = (...lines) => dataTemplate("ConfigMap", ...lines);
export const ALL_VALUES = settings("values: {{ toJson .Values | quote }}");
export const valuesOf = ({ body }) => JSON.parse(body.data.values);

/** A repository with one chart and one release of it. */
export function release(templates, spec = {}, options = {}) {
  return { ...chartFiles("app", templates, options), "bus.yaml": yaml(chart({ path: "app", ...spec })) };
}

export async function archive(files) {
  const entries = Object.entries(files).map(([name, text]) => {
    const body = Buffer.from(text as string);
    return { header: { name, size: body.length }, body };
  });
  return gzipSync(await packTar(entries));
}

/** Puts a helm first on PATH that notes its environment before it runs the real one. */
export function watchHelm() {
  const [folder, path] = [scratch(), process.env.PATH];
  writeFileSync(join(folder, "helm"), `#!/bin/sh\nenv > "${folder}/call.$$"\nexec "${onPath("helm")}" "$@"\n`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", folder + delimiter + path);
  onTestFinished(() => void vi.stubEnv("PATH", path));
  return () => readdirSync(folder).flatMap((name) => (name === "helm" ? [] : readFileSync(join(folder, name), "utf8")));
}
