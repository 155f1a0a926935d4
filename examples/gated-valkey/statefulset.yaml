# An ordinary StatefulSet of three shards, each with a replica. A further Pod becomes a further replica.
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: valkey }
  ports:
    - { name: client, port: 6379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: valkey
spec:
  replicas: 6
  serviceName: valkey
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: valkey }
  template:
    metadata:
      labels: { app: valkey }
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [sh, /etc/valkey/start.sh, $(POD).valkey.$(NAMESPACE).svc]
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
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
