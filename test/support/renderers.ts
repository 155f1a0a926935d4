import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { scratch } from "./pawl.ts";
import { findTools, RENDERERS } from "./tools.ts";

/** Puts the real kubectl, helm and sops first on PATH for the tests of one file. */
export function useRenderers(): void {
  beforeAll(async () => {
    const [{ kubectl }, renderers] = [await findTools(), await findTools(RENDERERS)];
    const folders = [kubectl, ...Object.values(renderers)].map(dirname);
    vi.stubEnv("PATH", [...new Set(folders), process.env.PATH].join(delimiter));
  });
  afterAll(() => void vi.unstubAllEnvs());
}

/** A new age key. `env` is all that sops needs to decrypt with it. */
export function ageKey() {
  const folder = scratch("key");
  const identity = execFileSync("age-keygen", { encoding: "utf8", stdio: "pipe" });
  const [recipient] = /age1\w+/.exec(identity);
  const env = { SOPS_AGE_KEY: identity, HOME: folder };
  const sops = (name, content, ...args) => {
    const file = join(folder, basename(name));
    writeFileSync(file, content);
    const options = { env: { ...env, PATH: process.env.PATH }, cwd: folder, stdio: "pipe" } as const;
    execFileSync(
      "sops",
      args.map((arg) => (arg === name ? file : arg)),
      options,
    );
    return readFileSync(file, "utf8");
  };
  const encrypt = (name, content, ...flags) => sops(name, content, "encrypt", "-i", "--age", recipient, ...flags, name);
  return {
    env,
    encrypt,
    /** As Secrets are usually kept: only their values are encrypted. */
    encryptData: (content) => encrypt("secret.yaml", content, "--encrypted-regex", "^(data|stringData)$"),
    /** Changes one value, and leaves the others' ciphertext as it is. */
    set: (content, path, value) => sops("edit.yaml", content, "set", "edit.yaml", path, JSON.stringify(value)),
  };
}

/** A chart's files under `folder`. Keys of `templates` are file names. */
export function chartFiles(folder, templates, { name = "app", version = "1.0.0", metadata = "", values = "" } = {}) {
  return {
    [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n${metadata}`,
    [`${folder}/values.yaml`]: values,
    ...Object.fromEntries(Object.entries(templates).map(([file, text]) => [`${folder}/templates/${file}`, text])),
  };
}

export function chart(spec, metadata = {}) {
  return { apiVersion: "pawl.dev/v1", kind: "Chart", metadata: { name: "bus", ...metadata }, spec };
}

/** The template of an object named after the release, with these lines under `data`. */
export function dataTemplate(kind, ...lines) {
  const head = `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: {{ .Release.Name }}-{{ .Chart.Name }}\ndata:\n`;
  return head + lines.map((line) => `  ${line}\n`).join("");
}
