apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: etcd
spec:
  description: etcd 3.4 or later, with no shell. Each member must have the name of its instance.
  parameters:
    peerUrl:
      type: string
      default: http://$(PAWL_HOST):2380
      description: What a new member will give as --initial-advertise-peer-urls. Its host starts with the instance's name.
    flags:
      type: list
      default: []
      description: Flags for etcdctl, such as those for TLS.
  roles: [follower, leader]
  hooks:
    # A line of `member list` is: id, status, name, peer URLs, client URLs, whether it is a learner. A member that has
    # never run has no name yet, and only a peer knows its id.
    memberId:
      runOn: Peer
      exec: &members { command: [etcdctl, $(with.flags), member, list] }
      output: '^([0-9a-f]+), \w+, (?:$(PAWL_INSTANCE),|, \w+://$(PAWL_INSTANCE)[.:])'
    # `endpoint status` prints whether the member leads, and then whether it is a learner.
    role:
      exec: { command: [etcdctl, $(with.flags), endpoint, status] }
      output: ", (true|false), (?:true|false),"
      values: { "true": leader, "false": follower }
    # A linearizable read, which a member serves only once it has applied all that the leader has committed.
    healthy:
      exec: { command: [etcdctl, $(with.flags), endpoint, health] }
    clusterHealthy:
      exec: { command: [etcdctl, $(with.flags), endpoint, health, --cluster] }

    # A newcomer starts as a learner, which has no vote, so one that never comes up cannot cost the quorum.
    # etcd refuses to repeat a change of membership, so each of these hooks has an `until`.
    join:
      runOn: Peer
      exec:
        command: [etcdctl, $(with.flags), member, add, $(PAWL_INSTANCE), --learner, --peer-urls=$(with.peerUrl)]
      until:
        exec: *members
        output: '^[0-9a-f]+, \w+, (?:$(PAWL_INSTANCE),|, \w+://$(PAWL_INSTANCE)[.:])'
    afterJoin:
      runOn: Peer
      exec: { command: [etcdctl, $(with.flags), member, promote, $(PAWL_MEMBER_ID)] }
      until:
        exec: *members
        output: "^[0-9a-f]+, started, $(PAWL_INSTANCE), .*, false$"
    decommission: &remove
      runOn: Peer
      exec: { command: [etcdctl, $(with.flags), member, remove, $(PAWL_MEMBER_ID)] }
      until:
        exec: *members
        # From the very start of the output, neither the instance's name nor its address appears.
        output: '(?<![\s\S])(?![\s\S]*(?:, $(PAWL_INSTANCE),|://$(PAWL_INSTANCE)[.:]))'
    forceRemove: *remove
    switchover:
      exec: { command: [etcdctl, $(with.flags), move-leader, $(PAWL_CANDIDATE_ID)] }
