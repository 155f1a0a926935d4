import { chartFiles } from "../renderers.ts";

const SECRET = `{{- if and (eq .Values.mode "ha") .Values.auth.enabled }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-{{ .Values.auth.secretName }}
data:
  root: {{ randAlphaNum 16 | b64enc }}
  {{- with .Values.auth.user }}
  {{ . }}: {{ randAlphaNum 16 | b64enc }}
  {{- end }}
{{- end }}
`;

const SERVER = `{{- if eq .Values.mode "ha" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  selector: {app: {{ .Release.Name }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  serviceName: {{ .Release.Name }}
  podManagementPolicy: Parallel
  updateStrategy: {{ toJson .Values.updateStrategy }}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: db
          image: {{ .Values.image }}
          {{- if .Values.auth.enabled }}
          envFrom: [{secretRef: {name: {{ .Release.Name }}-{{ .Values.auth.secretName }}}}]
          {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
        labels: {chart: database-{{ .Chart.Version }}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
`;

export const DEFAULTS = {
  mode: "ha",
  replicaCount: 1,
  image: "db:1",
  updateStrategy: { type: "RollingUpdate" },
  auth: { enabled: false, secretName: "auth" },
};

/** A chart with the habits of public ones: a mode, one replica by default, and passwords of its own making. */
export function databaseChart({ version = "1.0.0", defaults = {}, server = true } = {}) {
  const templates = { "secret.yaml": SECRET, ...(server && { "server.yaml": SERVER }) };
  const values = JSON.stringify({ ...DEFAULTS, ...defaults });
  return chartFiles("database", templates, { name: "database", version, values });
}
