import { readFileSync } from "node:fs";
import { join } from "node:path";
import { etcd } from "../../systems/etcd.ts";
import { ROOT } from "../pawl.ts";
import { chartFiles } from "../renderers.ts";

const [IMAGE] = etcd.image.names;

export const SECRET = `apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  {{ .Values.passwordKey }}: {{ randAlphaNum 20 | b64enc }}
`;

/** The example as a chart. Like a database, a member keeps its first password on its volume, and starts with no other. */
export const SERVER = readFileSync(join(ROOT, "examples/gated-etcd/statefulset.yaml"), "utf8")
  .replace(
    /(?<=^ {2}name: |serviceName: |app: |\.|[" ])etcd(?=$|-\d| }|\.\$NAME)(?<!- name: etcd)/gm,
    "{{ .Release.Name }}",
  )
  .replace(
    "replicas: 3",
    "replicas: {{ .Values.replicaCount }}\n  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}",
  )
  .replace(IMAGE, "{{ .Values.image }}")
  .replace("cpu: 100m", "cpu: 20m")
  .replace("{ name: data }", '{ name: data, labels: { chart: "{{ .Chart.Version }}" } }')
  .replace(
    /^( +)- \{ name: NAMESPACE.*$/m,
    (line, indent) =>
      `${line}\n${indent}- { name: PASSWORD, valueFrom: { secretKeyRef: { name: {{ .Release.Name }}, key: {{ .Values.passwordKey }} } } }`,
  )
  .replace(
    /^( +)while :; do$/m,
    (line, indent) =>
      `${indent}[ -f /data/password ] || echo $PASSWORD > /data/password\n${indent}grep -qx $PASSWORD /data/password || exit 1\n${line}`,
  );

export function etcdChart(version: string, defaults = {}, server = SERVER) {
  const values = JSON.stringify({ mode: "ha", replicaCount: 1, image: IMAGE, passwordKey: "password", ...defaults });
  const inMode = (text: string) => `{{- if eq .Values.mode "ha" }}\n${text}{{- end }}\n`;
  return chartFiles("chart", { "server.yaml": inMode(server), "secret.yaml": inMode(SECRET) }, { version, values });
}
