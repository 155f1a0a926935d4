# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: etcd
spec:
  statefulSet: etcd
  # The rest is optional. The example `etcd` explains each hook.
  roles: [follower, leader]
  hooks:
    memberId:
      runOn: Peer
      exec: { command: [etcdctl, member, list] }
      output: "^([0-9a-f]+), .* http://$(PAWL_HOST):2380,"
    role:
      exec: { command: [etcdctl, endpoint, status] }
      output: ", (true|false), (?:true|false),"
      values: { "true": leader, "false": follower }
    healthy:
      exec: { command: [etcdctl, endpoint, health] }
    clusterHealthy:
      exec: { command: [etcdctl, endpoint, health, --cluster] }
    join:
      runOn: Peer
      exec:
        command: [etcdctl, member, add, $(PAWL_INSTANCE), --learner, "--peer-urls=http://$(PAWL_HOST):2380"]
      until:
        exec: { command: [etcdctl, member, list] }
        output: " http://$(PAWL_HOST):2380,"
    afterJoin:
      runOn: Peer
      exec: { command: [etcdctl, member, promote, $(PAWL_MEMBER_ID)] }
      until:
        exec: { command: [etcdctl, member, list] }
        output: " http://$(PAWL_HOST):2380, .*, false$"
    decommission: &remove
      runOn: Peer
      exec: { command: [etcdctl, member, remove, $(PAWL_MEMBER_ID)] }
      until:
        exec: { command: [etcdctl, member, list] }
        output: '(?<![\s\S])(?![\s\S]* http://$(PAWL_HOST):2380,)'
    forceRemove: *remove
    switchover:
      exec: { command: [etcdctl, move-leader, $(PAWL_CANDIDATE_ID)] }
