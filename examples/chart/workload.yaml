# yaml-language-server: $schema=../../schemas/workload.schema.json
# The chart's StatefulSet stays as it is. This makes its Pods restart through the gate.
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: store
spec:
  statefulSet: store
  hooks:
    healthy:
      exec:
        command: [redis-cli, info, persistence]
      output: "^loading:0"
