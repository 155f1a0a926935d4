# yaml-language-server: $schema=../../schemas/operation.schema.json
# Takes every member back to one VolumeSnapshot. All that was written since is DELETED.
#
# 1. Commit the first two Operations, and wait until they have succeeded.
# 2. Patroni remembers how far the primary had got, and would promote no member that is behind. Make it forget:
#      kubectl delete endpoints --selector cluster-name=postgres
# 3. Commit the third.
apiVersion: pawl.dev/v1
kind: Operation
metadata:
  name: restore-stop
spec:
  workload: postgres
  type: Stop
---
apiVersion: pawl.dev/v1
kind: Operation
metadata:
  name: restore-volumes
spec:
  workload: postgres
  type: RebuildInstance
  after: [restore-stop]
  instances: [postgres-0, postgres-1, postgres-2]
  inPlace: true
  fromBackup:
    - { volume: data, snapshot: postgres-monday }
---
apiVersion: pawl.dev/v1
kind: Operation
metadata:
  name: restore-start
spec:
  workload: postgres
  type: Start
  after: [restore-volumes]
