# An ordinary StatefulSet, which knows nothing of pawl.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: redis }
  ports:
    - { name: client, port: 6379 }
---
# Where clients ask for the primary.
apiVersion: v1
kind: Service
metadata:
  name: redis-sentinel
spec:
  selector: { app: redis }
  ports:
    - { name: sentinel, port: 26379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  replicas: 3
  serviceName: redis
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      initContainers:
        - name: configure
          image: redis:8.8.0
          command: [sh, -e, /etc/redis/configure.sh, $(POD).redis.$(NAMESPACE).svc, redis-0.redis.$(NAMESPACE).svc]
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - &password { name: REDISCLI_AUTH, valueFrom: { secretKeyRef: { name: redis, key: password } } }
          volumeMounts:
            - &data { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/redis }
      containers:
        - name: redis
          image: redis:8.8.0
          command: [redis-server, /data/redis.conf]
          env: [*password]
          ports:
            - { name: client, containerPort: 6379 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          readinessProbe:
            exec: { command: [redis-cli, -e, ping] }
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts: [*data]
        - name: sentinel
          image: redis:8.8.0
          command: [redis-server, /data/sentinel.conf, --sentinel]
          env: [*password]
          ports:
            - { name: sentinel, containerPort: 26379 }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
          readinessProbe:
            tcpSocket: { port: sentinel }
            periodSeconds: 2
          volumeMounts: [*data]
      volumes:
        - { name: config, configMap: { name: redis } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
