apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  selector:
    {{- include "store.selector" . | nindent 4 }}
  ports:
    - name: redis
      port: 6379
