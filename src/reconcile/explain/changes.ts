import { appliedDigest, isSecret, visibleBody, withStringDataEncoded } from "../../api/bodies/object-body.ts";
import { differences } from "../../api/bodies/object-diff.ts";
import { configReferences } from "../../api/bodies/references.ts";
import type { Pool, Workload } from "../../api/desired.ts";
import { canonicalJson, type JsonObject, parseJson, sameJson } from "../../api/json.ts";
import { type DeclaredObject, describeObject } from "../../api/objects.ts";
import type { FieldChange } from "../../api/path.ts";
import { formatPath } from "../../api/path.ts";
import { declaredSet, withDeclaredSet } from "../../api/stateful-set.ts";
import type { Manifests } from "../../manifest/index.ts";
import type { Subject } from "../../status/index.ts";

/** What one commit says of a Workload or an object. Where its files stand is no part of that. */
export interface Declaration {
  readonly shown: JsonObject;
  /** By name: the parts that may hold a credential, or are too long to show. */
  readonly unshown: Readonly<Record<string, unknown>>;
}

/** Undefined if the commit does not have it. */
export function declarationOf(manifests: Manifests, subject: Subject): Declaration | undefined {
  const find = ({ kind, namespace, name }: Subject) =>
    manifests.objects.find(
      (one) => one.kind === kind && one.name === name && (!namespace || one.namespace === namespace),
    );
  if (subject.kind !== "Workload") {
    const object = find(subject);
    return object && objectDeclaration(object);
  }
  const manifest = manifests.workloads.find(
    ({ namespace, name }) => name === subject.name && namespace === subject.namespace,
  );
  if (!manifest) return undefined;
  const workload = withDeclaredSet(manifest, declaredSet(manifest, manifests.objects));
  const configs = workload.pools
    .flatMap(({ template }) => configReferences(template))
    .flatMap((reference) => find({ ...reference, namespace: workload.namespace }) ?? [])
    .map((config) => [describeObject(config), appliedDigest(config.body)]);
  const { shown, unshown } = workloadDeclaration(workload);
  return { shown, unshown: { ...unshown, ...Object.fromEntries(configs) } };
}

function objectDeclaration(object: DeclaredObject): Declaration {
  const shown = visibleBody(withStringDataEncoded(object.body));
  return { shown, unshown: isSecret(object) ? { data: appliedDigest(object.body) } : {} };
}

export function workloadDeclaration({
  origin: _origin,
  counts: _counts,
  pools,
  hooks,
  policy,
  retention,
  ...rest
}: Workload): Declaration {
  const fieldsOf = ({ pointer: _pointer, volumes, ...pool }: Pool) => ({ ...pool, volumeClaimTemplates: volumes });
  const [unnamed, ...named] = pools.map(fieldsOf);
  const fields = { ...unnamed, ...rest, podManagementPolicy: policy, volumeRetention: retention, pools: named };
  return {
    shown: parseJson(canonicalJson(fields)) as JsonObject,
    unshown: Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [`hooks.${name}`, hook])),
  };
}

export function changesBetween(before: Declaration, after: Declaration): readonly FieldChange[] {
  const names = new Set([...Object.keys(before.unshown), ...Object.keys(after.unshown)]);
  return [
    ...differences(before.shown, after.shown).map(({ path, ...sides }) => ({ path: formatPath(path), ...sides })),
    ...[...names]
      .filter((name) => !sameJson(before.unshown[name], after.unshown[name]))
      .map((path): FieldChange => ({ path, hidden: true })),
  ];
}
