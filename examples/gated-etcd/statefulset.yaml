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
        # The first three found the cluster. Once it has started, an empty member joins the members that it lists.
        - name: configure
          image: busybox:1.37
          env:
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
          command:
            - sh
            - -c
            - |
              while :; do
                state=new members="etcd-0 etcd-1 etcd-2"
                for peer in $members; do
                  list=`timeout 2 wget -qO- http://$peer.etcd.$NAMESPACE.svc:2380/members`
                  case $list in *clientURLs*)
                    state=existing members=`echo "$list" | grep -o '//[^"]*:2380' | cut -c3- | cut -d. -f1`
                  esac
                done
                if [ -d /data/etcd/member ] || echo $members | grep -qw $HOSTNAME; then break; fi
                echo "waiting to be added as a member"; sleep 1
              done
              for name in $members; do peers=$peers,$name=http://$name.etcd.$NAMESPACE.svc:2380; done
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
            - { name: data, mountPath: /data }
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
