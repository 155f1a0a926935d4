import { at, type Json, type JsonObject, objectsAt, stringAt, stringMapAt } from "../json.ts";
import { isBlank } from "./object-diff.ts";

/** With one of these annotations, a controller puts the certificate authority in. */
const INJECTS = /^(cert-manager\.io\/inject-|service\.beta\.openshift\.io\/inject-cabundle)/;
/** A line break in base64, which generators write where the schema wants some value. */
const PLACEHOLDER = "Cg==";

/** By kind: the fields that the server or a controller fills, where the manifest leaves them out or blank. */
const FILLED = new Map<unknown, (body: JsonObject) => readonly string[]>([
  ["PersistentVolumeClaim", (body) => unset(body, "/spec/volumeName").concat(absent(body, "/spec/storageClassName"))],
  ["PersistentVolume", (body) => unset(body, "/spec/claimRef")],
  ["Pod", (body) => unset(body, "/spec/nodeName")],
  ["ServiceAccount", (body) => (body.secrets === undefined ? [] : unset(body, "/secrets"))],
  ["ClusterRole", (body) => (body.aggregationRule ? ["/rules"] : [])],
  [
    "Secret",
    (body) => (body.type === "kubernetes.io/service-account-token" ? TOKEN.flatMap((key) => unset(body, key)) : []),
  ],
  ["APIService", (body) => authority(body, "/spec/caBundle", at(body, "spec"))],
  [
    "CustomResourceDefinition",
    (body) =>
      authority(
        body,
        "/spec/conversion/webhook/clientConfig/caBundle",
        at(body, "spec", "conversion", "webhook", "clientConfig"),
      ),
  ],
  ["MutatingWebhookConfiguration", webhookAuthorities],
  ["ValidatingWebhookConfiguration", webhookAuthorities],
]);

const TOKEN = ["/data/ca.crt", "/data/namespace", "/data/token"];

function absent(body: JsonObject, pointer: string): readonly string[] {
  return (at(body, ...pointer.split("/").slice(1)) ?? null) === null ? [pointer] : [];
}

function unset(body: JsonObject, pointer: string): readonly string[] {
  return isBlank(at(body, ...pointer.split("/").slice(1))) ? [pointer] : [];
}

function authority(body: JsonObject, pointer: string, holder: Json | undefined): readonly string[] {
  const written = stringAt(holder, "caBundle");
  const injected = Object.keys(stringMapAt(body, "metadata", "annotations")).some((key) => INJECTS.test(key));
  return injected || written === "" || written === PLACEHOLDER ? [pointer] : [];
}

function webhookAuthorities(body: JsonObject): readonly string[] {
  return objectsAt(body, "webhooks").flatMap(({ clientConfig }, index) =>
    authority(body, `/webhooks/${index}/clientConfig/caBundle`, clientConfig),
  );
}

/** The JSON pointers of the fields of a built-in kind that are not the manifest's to decide. */
export function filledPointers(body: JsonObject): readonly string[] {
  const builtIn = /^(v1|[a-z.]+\.k8s\.io\/\w+)$/.test(stringAt(body, "apiVersion") ?? "");
  return (builtIn && FILLED.get(body.kind)?.(body)) || [];
}
