# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: etcd
spec:
  replicas: 3
  # PAWL_PEERS is then what --initial-cluster expects.
  peerFormat: $(PAWL_INSTANCE)=http://$(PAWL_INSTANCE):2380
  # Followers restart first. The leader hands over, and restarts last.
  roles: [follower, leader]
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
            - --advertise-client-urls=http://$(PAWL_INSTANCE).$(PAWL_NAMESPACE):2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --initial-advertise-peer-urls=http://$(PAWL_INSTANCE):2380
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
  hooks:
    # A peer knows the id even of a newcomer whose Pod never ran, so that one can be removed too.
    memberId:
      runOn: Peer
      exec: { command: [etcdctl, member, list] }
      output: "^([0-9a-f]+), .* http://$(PAWL_INSTANCE):2380,"
    # `endpoint status` prints whether the member leads, and then whether it is a learner.
    role:
      exec: { command: [etcdctl, endpoint, status] }
      output: ", (true|false), (?:true|false),"
      values: { "true": leader, "false": follower }
    healthy:
      exec: { command: [etcdctl, endpoint, health] }
    clusterHealthy:
      exec: { command: [etcdctl, endpoint, health, --cluster] }

    # A newcomer starts as a learner, which has no vote, so one that never comes up cannot cost the quorum.
    # etcd refuses to repeat a change of membership, so each hook has an `until` that reads the member list.
    join:
      runOn: Peer
      exec:
        command: [etcdctl, member, add, $(PAWL_INSTANCE), --learner, "--peer-urls=http://$(PAWL_INSTANCE):2380"]
      until:
        exec: { command: [etcdctl, member, list] }
        output: " http://$(PAWL_INSTANCE):2380,"
    afterJoin:
      runOn: Peer
      exec: { command: [etcdctl, member, promote, $(PAWL_MEMBER_ID)] }
      until:
        exec: { command: [etcdctl, member, list] }
        output: " http://$(PAWL_INSTANCE):2380, .*, false$"
    decommission: &remove
      runOn: Peer
      exec: { command: [etcdctl, member, remove, $(PAWL_MEMBER_ID)] }
      until:
        exec: { command: [etcdctl, member, list] }
        # From the very start of the output, the instance's address appears nowhere.
        output: '(?<![\s\S])(?![\s\S]* http://$(PAWL_INSTANCE):2380,)'
    forceRemove: *remove
    switchover:
      exec: { command: [etcdctl, move-leader, $(PAWL_CANDIDATE_ID)] }
