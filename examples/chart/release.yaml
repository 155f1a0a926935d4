# yaml-language-server: $schema=../../schemas/chart.schema.json
apiVersion: pawl.dev/v1
kind: Chart
metadata:
  name: store
spec:
  path: store
  valuesFiles: [values.yaml, secrets.yaml]
