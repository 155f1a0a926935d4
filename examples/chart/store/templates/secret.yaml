apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ .Values.password | default (randAlphaNum 24) | b64enc }}
  backup-token: {{ required "Set backupToken." .Values.backupToken | b64enc }}
