# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: vault
spec:
  statefulSet: vault
  profile: { name: vault, with: { tokenFile: /vault/pawl/token } }
