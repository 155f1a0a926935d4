# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: rabbitmq
spec:
  profile: rabbitmq
  replicas: 3
  # After a stop, a node is not ready until most of the others run.
  instanceManagementPolicy: Parallel
  template:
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
            - { name: RABBITMQ_NODENAME, value: rabbit@$(PAWL_INSTANCE) }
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
---
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  selector:
    pawl.dev/workload: rabbitmq
  ports:
    - { name: client, port: 5672 }
