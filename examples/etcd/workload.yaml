# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: etcd
spec:
  # `pawl profile etcd` prints its hooks.
  profile: etcd
  replicas: 3
  # PAWL_PEERS is then what --initial-cluster expects.
  peerFormat: $(PAWL_INSTANCE)=http://$(PAWL_INSTANCE).$(PAWL_NAMESPACE).svc:2380
  template:
    spec:
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.5.21
          command:
            - etcd
            - --name=$(PAWL_INSTANCE)
            - --data-dir=/data/etcd
            # With no compaction its history fills the quota, and every member then fails its health check.
            - --auto-compaction-retention=1h
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://$(PAWL_INSTANCE).$(PAWL_NAMESPACE).svc:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --initial-advertise-peer-urls=http://$(PAWL_INSTANCE).$(PAWL_NAMESPACE).svc:2380
            - --initial-cluster=$(PAWL_PEERS)
            - --initial-cluster-state=$(PAWL_BOOTSTRAP)
            - --initial-cluster-token=$(PAWL_NAMESPACE)-$(PAWL_WORKLOAD)
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          readinessProbe:
            httpGet: { port: client, path: /health }
            periodSeconds: 1
            timeoutSeconds: 3
            # An election or a slow moment is not an outage.
            failureThreshold: 10
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
