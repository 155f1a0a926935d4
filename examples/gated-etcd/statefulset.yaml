# An ordinary StatefulSet, which knows nothing of pawl.
apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: etcd }
  ports:
    - { name: client, port: 2379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: etcd
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: etcd }
  template:
    metadata:
      labels: { app: etcd }
    spec:
      initContainers:
        # The first three found the cluster. A later one joins those below it.
        - name: configure
          image: busybox:1.37
          env:
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
          command:
            - sh
            - -c
            - |
              ordinal=${HOSTNAME##*-} last=2 state=new peers=
              if [ $ordinal -gt 2 ]; then last=$ordinal state=existing; fi
              for n in `seq 0 $last`; do peers=$peers,etcd-$n=http://etcd-$n.etcd.$NAMESPACE.svc:2380; done
              cat > /config/etcd.yaml <<END
              name: $HOSTNAME
              data-dir: /data/etcd
              auto-compaction-mode: periodic
              auto-compaction-retention: 1h
              pre-vote: true
              enable-grpc-gateway: true
              election-timeout: 2500
              listen-client-urls: http://0.0.0.0:2379
              advertise-client-urls: http://$HOSTNAME.etcd.$NAMESPACE.svc:2379
              listen-peer-urls: http://0.0.0.0:2380
              initial-advertise-peer-urls: http://$HOSTNAME.etcd.$NAMESPACE.svc:2380
              initial-cluster: ${peers#,}
              initial-cluster-state: $state
              END
          volumeMounts:
            - { name: config, mountPath: /config }
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.5.21
          command: [etcd, --config-file=/config/etcd.yaml]
          ports:
            - { name: client, containerPort: 2379 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          readinessProbe:
            httpGet: { port: client, path: /health }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 10
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /config }
      volumes:
        - { name: config, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
