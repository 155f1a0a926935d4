# An ordinary StatefulSet, which knows nothing of pawl.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  replicas: 3
  serviceName: postgres-config
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: postgres }
  template:
    metadata:
      # Patroni finds its members by these.
      labels: { app: postgres, cluster-name: postgres }
    spec:
      serviceAccountName: postgres
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch }
      # Time for a last checkpoint.
      terminationGracePeriodSeconds: 300
      containers:
        - name: postgres
          image: registry.example.com/patroni:15 # built from the Dockerfile
          args: [/etc/patroni/patroni.yaml]
          envFrom:
            - secretRef: { name: postgres-passwords }
          env:
            - { name: PATRONI_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: PATRONI_KUBERNETES_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: PATRONI_KUBERNETES_POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: PATRONI_POSTGRESQL_CONNECT_ADDRESS, value: "$(PATRONI_KUBERNETES_POD_IP):5432" }
            - { name: PATRONI_RESTAPI_CONNECT_ADDRESS, value: "$(PATRONI_KUBERNETES_POD_IP):8008" }
            - { name: PATRONI_SUPERUSER_USERNAME, value: postgres }
            - { name: PATRONI_REPLICATION_USERNAME, value: replicator }
            - { name: PATRONI_RESTAPI_USERNAME, value: patroni }
          ports:
            - { name: postgres, containerPort: 5432 }
            - { name: patroni, containerPort: 8008 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          readinessProbe:
            httpGet: { port: patroni, path: /readiness }
            periodSeconds: 1
            timeoutSeconds: 3
            # A switchover is not an outage.
            failureThreshold: 10
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql/data }
            - { name: config, mountPath: /etc/patroni }
            - { name: app, mountPath: /etc/app }
      volumes:
        - { name: config, configMap: { name: postgres } }
        - { name: app, secret: { secretName: postgres-app } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
