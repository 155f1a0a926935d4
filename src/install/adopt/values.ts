import { join } from "node:path";
import { Failure } from "../../api/failure.ts";
import { isList, isObject, type Json, type JsonObject, objectAt, setAt, stringAt } from "../../api/json.ts";
import { readYaml, toYaml } from "../../manifest/read/yaml.ts";
import { changeAt, childOf, entriesOf } from "../../manifest/render/json-tree.ts";
import { oneLine, runProgram } from "../../manifest/render/program.ts";
import type { Environment } from "../../manifest/render/renderer.ts";
import { ciphertextOf } from "../../manifest/render/sops.ts";

/** The name of a value that is a credential itself, unlike `existingSecret` or `passwordKey`. */
const CREDENTIAL = /(passw(or)?ds?|pass|passphrase|token|cookie|(secret|access|api|private|encryption)[-_]?key)$/i;

interface Leaf {
  readonly path: readonly string[];
  readonly text: string;
}

export interface SplitValues {
  readonly plain: JsonObject;
  /** Helm replaces a list whole, so one that holds a secret is here with all its items. */
  readonly secret: JsonObject;
  readonly secrets: readonly Leaf[];
}

/**
 * Sets apart the values that must not stand in a plain file: those that are named like a credential, and those that
 * the release's `objects` hold in a Secret and nowhere else.
 */
export function splitValues(values: JsonObject, objects: readonly Json[]): SplitValues {
  const isSecret = (object: Json): boolean => stringAt(object, "kind") === "Secret";
  const hidden = objects
    .filter(isSecret)
    .flatMap((secret) => [
      ...Object.values(objectAt(secret, "data")).flatMap((text) => [
        String(text),
        String(Buffer.from(String(text), "base64")),
      ]),
      ...Object.values(objectAt(secret, "stringData")).map(String),
    ]);
  const open = objects.flatMap((object) => leavesOf(isSecret(object) ? objectAt(object, "metadata") : object, [], []));
  const isOpen = (text: string): boolean => open.some((leaf) => leaf.text.includes(text) || leaf.path.includes(text));
  const secrets = leavesOf(values, [], []).filter(
    ({ text, names }) =>
      names.some((name) => CREDENTIAL.test(name)) ||
      // A chart may indent a text of several lines.
      text
        .split("\n")
        .some((line) => line.trim() !== "" && hidden.some((one) => one.includes(line.trim())) && !isOpen(line.trim())),
  );
  let [plain, secret]: [Json, JsonObject] = [values, {}];
  for (const { path } of secrets) {
    const depth = path.findIndex((_, length) => isList(valueAt(values, path.slice(0, length))));
    const unit = depth < 0 ? path : path.slice(0, depth);
    plain = changeAt(plain, unit, () => undefined);
    secret = setAt(secret, unit, valueAt(values, unit) ?? null);
  }
  return { plain: objectAt(plain), secret, secrets };
}

function valueAt(values: Json, path: readonly string[]): Json | undefined {
  return path.reduce<Json | undefined>(childOf, values);
}

/** Each text and number. Its `names` are its key, and for `{name: X, value: …}` or an item of a list, what names that. */
function leavesOf(
  value: Json | undefined,
  path: readonly string[],
  names: readonly string[],
): (Leaf & { names: readonly string[] })[] {
  if (typeof value === "string" || typeof value === "number")
    return value === "" ? [] : [{ path, text: String(value), names }];
  return entriesOf(value).flatMap(([key, member]) => {
    const named = key === "value" && isObject(value) ? stringAt(value, "name") : undefined;
    return leavesOf(member, [...path, key], isList(value) ? names : [named ?? key]);
  });
}

/** The secret values as sops encrypts them for `file`, or undefined if the repository has no rule for that file. */
export async function encrypt(
  { secret, secrets }: SplitValues,
  root: string,
  file: string,
  rules: string | undefined,
  env: Environment,
): Promise<string | undefined> {
  if (rules === undefined) return undefined;
  const keys = new Set(secrets.map(({ path }) => path.findLast((key) => !/^\d+$/.test(key)) ?? ""));
  // A rule that is meant for manifests encrypts only `data`, so the keys are named here.
  const regex = `^(${[...keys].map((key) => key.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})$`;
  const args = [
    "--config",
    join(root, rules),
    "encrypt",
    "--filename-override",
    join(root, file),
    "--encrypted-regex",
    regex,
  ];
  const exit = await runProgram("sops", args, { cwd: root, env, input: toYaml(secret) });
  if (exit.type === "missing") throw new Failure(`Nothing was written: ${rules} asks for sops, which is not on PATH.`);
  if (exit.type === "failed" && /no matching creation rules/.test(exit.said)) return undefined;
  if (exit.type === "failed")
    throw new Failure(`Nothing was written: sops could not encrypt ${file}: ${oneLine(exit.said)}`);
  const text = String(exit.stdout);
  const stored = readYaml(file, text).documents[0]?.value ?? {};
  const bare = secrets.find(({ path }) => !ciphertextOf(valueAt(stored, path)));
  if (bare)
    throw new Failure(
      `Nothing was written: the rule of ${rules} for ${file} leaves ${bare.path.join(".")} unencrypted.`,
    );
  return text;
}
