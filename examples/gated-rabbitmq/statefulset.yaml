# An ordinary StatefulSet, which knows nothing of pawl.
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: rabbitmq }
  ports:
    - { name: client, port: 5672 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rabbitmq
spec:
  replicas: 3
  serviceName: rabbitmq
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: rabbitmq }
  template:
    metadata:
      labels: { app: rabbitmq }
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: rabbitmq
          image: rabbitmq:4.2.5
          command:
            - sh
            - -ec
            # Erlang refuses a cookie that others may read, as a mounted Secret would be.
            - rm -f ~/.erlang.cookie; (umask 077; printf %s "$COOKIE" > ~/.erlang.cookie); exec rabbitmq-server
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: RABBITMQ_NODENAME, value: rabbit@$(POD).rabbitmq }
            - { name: RABBITMQ_USE_LONGNAME, value: "true" }
            - { name: COOKIE, valueFrom: { secretKeyRef: { name: rabbitmq, key: cookie } } }
            - { name: RABBITMQ_DEFAULT_USER, value: admin }
            - { name: RABBITMQ_DEFAULT_PASS, valueFrom: { secretKeyRef: { name: rabbitmq, key: password } } }
          ports:
            - { name: client, containerPort: 5672 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          readinessProbe:
            tcpSocket: { port: client }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /var/lib/rabbitmq }
            - { name: config, mountPath: /etc/rabbitmq/conf.d/50-cluster.conf, subPath: cluster.conf }
      volumes:
        - { name: config, configMap: { name: rabbitmq } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
