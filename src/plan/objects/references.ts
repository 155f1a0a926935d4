import { podNeeds, podSpecsIn } from "../../api/bodies/pod-needs.ts";
import { isList, isObject, type Json, type JsonObject, own, stringAt, stringMapAt } from "../../api/json.ts";
import { memoised } from "../../api/memo.ts";
import { DEFINITION, type DeclaredObject, groupKind } from "../../api/objects.ts";

/** An object that a manifest names. References rarely spell out the API group, or whether the kind has namespaces. */
export interface Reference {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** The referrer cannot be applied without it, or would not work. Otherwise it only goes first. */
  readonly needed?: true;
}

/** Their contents are free-form. */
const OPAQUE = new Set(["/ConfigMap", "/Secret", DEFINITION]);

const KINDS_BY_FIELD: Readonly<Record<string, string>> = {
  gatewayClassName: "GatewayClass",
  ingressClassName: "IngressClass",
  policyName: "ValidatingAdmissionPolicy",
  storageClassName: "StorageClass",
  volumeName: "PersistentVolume",
};

const KINDS_BY_ANNOTATION: Readonly<Record<string, string>> = {
  "cert-manager.io/cluster-issuer": "ClusterIssuer",
  "cert-manager.io/inject-ca-from": "Certificate",
  "cert-manager.io/issuer": "Issuer",
  "kubernetes.io/ingress.class": "IngressClass",
  "volume.beta.kubernetes.io/storage-class": "StorageClass",
};

export const podSpecsOf = memoised((body: JsonObject) => podSpecsIn(body.spec));

function byField(value: Json | undefined, namespace: string): readonly Reference[] {
  if (isList(value)) return value.flatMap((item) => byField(item, namespace));
  if (!isObject(value)) return [];
  const [kind, name] = [stringAt(value, "kind"), stringAt(value, "name")];
  if (kind && name) return [{ kind, name, namespace: stringAt(value, "namespace") ?? namespace }];
  return Object.entries(value).flatMap(([field, member]) => {
    const named = own(KINDS_BY_FIELD, field);
    return named && typeof member === "string"
      ? [{ kind: named, namespace, name: member }]
      : byField(member, namespace);
  });
}

function byAnnotation(key: string, value: string, namespace: string): readonly Reference[] {
  // The token controller deletes a token whose account does not exist.
  if (key === "kubernetes.io/service-account.name")
    return [{ kind: "ServiceAccount", namespace, name: value, needed: true }];
  if (key === "config.kubernetes.io/depends-on") {
    // Each is `group/namespaces/namespace/Kind/name` or `group/Kind/name`.
    return value.split(",").map((item) => {
      const [name = "", kind = "", scope = ""] = item.trim().split("/").slice(1).reverse();
      return { kind, namespace: scope, name, needed: true };
    });
  }
  const kind = own(KINDS_BY_ANNOTATION, key);
  const [name = "", scope = namespace] = value.split("/").reverse();
  return kind ? [{ kind, namespace: scope, name }] : [];
}

/** The `objectKey`s of what its Pods read or run as. */
export const mountedBy = memoised(({ namespace, body }: DeclaredObject): readonly string[] =>
  podSpecsOf(body).flatMap((spec) => podNeeds(namespace, spec).map(({ key }) => key)),
);

export const referencesOf = memoised((object: DeclaredObject): readonly Reference[] => {
  const { namespace, body } = object;
  const annotations = Object.entries(stringMapAt(body, "metadata", "annotations"));
  const { metadata: _metadata, roleRef, ...content } = body;
  return [
    ...annotations.flatMap(([key, value]) => byAnnotation(key, value, namespace)),
    ...byField(roleRef, namespace).map((role): Reference => ({ ...role, needed: true })),
    ...(OPAQUE.has(groupKind(object)) ? [] : byField(content, namespace)),
  ];
});
