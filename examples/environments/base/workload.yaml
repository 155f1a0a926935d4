# yaml-language-server: $schema=../../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: store
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: redis
          image: redis:7.2-alpine
          args: [--appendonly, "yes"]
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
