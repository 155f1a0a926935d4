# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: redis
spec:
  profile: sentinel
  replicas: 3
  template:
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      initContainers:
        - name: configure
          image: redis:8.8.0
          command:
            [sh, -e, /etc/redis/configure.sh, $(PAWL_INSTANCE).$(PAWL_NAMESPACE).svc, redis-0.$(PAWL_NAMESPACE).svc]
          env:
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
---
# Where clients ask for the primary.
apiVersion: v1
kind: Service
metadata:
  name: redis-sentinel
spec:
  selector: { pawl.dev/workload: redis }
  ports:
    - { name: sentinel, port: 26379 }
