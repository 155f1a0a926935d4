apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    - name: connect
      image: busybox:1.37
      command: [nc, -z, {{ .Release.Name }}, "6379"]
