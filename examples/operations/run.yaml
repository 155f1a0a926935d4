# yaml-language-server: $schema=../../schemas/operation.schema.json
# Runs a command once on each follower, one at a time, and keeps its output in the status.
apiVersion: pawl.dev/v1
kind: Operation
metadata:
  name: defragment
spec:
  workload: etcd
  type: Run
  role: follower
  exec:
    command: [etcdctl, defrag]
