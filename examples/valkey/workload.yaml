# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: valkey
spec:
  profile: valkey
  # Each pool is a shard, which the profile tells by the names. Add or remove a pool, and the slots follow.
  naming: PerPool
  pools:
    - { name: a, replicas: 2 }
    - { name: b, replicas: 2 }
    - { name: c, replicas: 2 }
  template:
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [sh, /etc/valkey/start.sh, $(PAWL_INSTANCE).$(PAWL_NAMESPACE).svc]
          env:
            - { name: REDISCLI_AUTH, valueFrom: { secretKeyRef: { name: valkey, key: password } } }
          ports:
            - { name: client, containerPort: 6379 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          readinessProbe:
            exec: { command: [valkey-cli, -e, ping] }
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/valkey }
      volumes:
        - { name: config, configMap: { name: valkey } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
---
# Where clients ask for the map of the slots.
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  selector:
    pawl.dev/workload: valkey
  ports:
    - { name: client, port: 6379 }
