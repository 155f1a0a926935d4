# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: etcd
spec:
  description: etcd 3.4 or later. Each member must have the name of its instance.
  parameters:
    peerUrl:
      type: string
      default: http://$(PAWL_HOST):2380
      description: What a new member will give as --initial-advertise-peer-urls. Its host starts with the instance's name.
      find: [sh, -c, 'echo "$ETCD_INITIAL_ADVERTISE_PEER_URLS" | sed -n "s|//$ETCD_NAME\.|//\$(PAWL_INSTANCE).|gp"']
    flags:
      type: list
      default: []
      description: Flags for etcdctl, such as those for TLS.
      find:
        - sh
        - -c
        - |
          [ -n "$ETCD_CERT_FILE" ] || exit 0
          printf '%s\n' "--cert=$ETCD_CERT_FILE" "--key=$ETCD_KEY_FILE" ${ETCD_TRUSTED_CA_FILE:+"--cacert=$ETCD_TRUSTED_CA_FILE"}
    user: { type: string, default: root, description: Who logs in with the password. }
    passwordVariable:
      type: string
      default: ""
      description: The container's variable with the password. If NAME_FILE is set, that file is read instead.
      find: [sh, -c, '[ -z "$ETCD_ROOT_PASSWORD$ETCD_ROOT_PASSWORD_FILE" ] || echo ETCD_ROOT_PASSWORD']
    passwordFile: { type: string, default: "", description: A file that is read in place of the variable. }
  # The official image has no shell. There, give the container ETCDCTL_USER and ETCDCTL_PASSWORD, which etcdctl reads.
  onlyWith:
    login: [passwordVariable, passwordFile]
  commands:
    # In older releases, move-leader reads its settings twice and so refuses any variable. It then prompts twice too.
    login:
      - sh
      - -ec
      - |
        file=${2:-$(printenv "${1}_FILE" || :)}
        if [ -n "$file" ]; then password=$(cat "$file"); else password=$(printenv "$1" || :); fi
        user=$3
        shift 3
        [ -n "$password" ] || exec "$@"
        ETCDCTL_USER=$user ETCDCTL_PASSWORD=$password "$@" && exit
        case $* in *" move-leader "*) printf '%s\n' "$password" "$password" | "$@" --user="$user" ;; *) exit 1 ;; esac
      - sh
      - $(with.passwordVariable)
      - $(with.passwordFile)
      - $(with.user)
  roles: [follower, leader]
  hooks:
    # A line of `member list` is: id, status, name, peer URLs, client URLs, whether it is a learner. A member that has
    # never run has no name yet, and only a peer knows its id.
    memberId:
      runOn: Peer
      exec: &members { command: [$(run.login), etcdctl, $(with.flags), member, list] }
      output: '^([0-9a-f]+), \w+, (?:$(PAWL_INSTANCE),|, \w+://$(PAWL_INSTANCE)[.:])'
    # `endpoint status` prints whether the member leads, and then whether it is a learner.
    role:
      exec: { command: [$(run.login), etcdctl, $(with.flags), endpoint, status] }
      output: ", (true|false), (?:true|false),"
      values: { "true": leader, "false": follower }
    # A linearizable read, which a member serves only once it has applied all that the leader has committed.
    healthy:
      exec: { command: [$(run.login), etcdctl, $(with.flags), endpoint, health] }
    clusterHealthy:
      exec: { command: [$(run.login), etcdctl, $(with.flags), endpoint, health, --cluster] }

    # A newcomer starts as a learner, which has no vote, so one that never comes up cannot cost the quorum.
    # etcd refuses to repeat a change of membership, so each of these hooks has an `until`.
    join:
      runOn: Peer
      exec:
        command:
          [$(run.login), etcdctl, $(with.flags), member, add, $(PAWL_INSTANCE), --learner, --peer-urls=$(with.peerUrl)]
      until:
        exec: *members
        output: '^[0-9a-f]+, \w+, (?:$(PAWL_INSTANCE),|, \w+://$(PAWL_INSTANCE)[.:])'
    afterJoin:
      runOn: Peer
      exec: { command: [$(run.login), etcdctl, $(with.flags), member, promote, $(PAWL_MEMBER_ID)] }
      until:
        exec: *members
        output: "^[0-9a-f]+, started, $(PAWL_INSTANCE), .*, false$"
    decommission: &remove
      runOn: Peer
      exec: { command: [$(run.login), etcdctl, $(with.flags), member, remove, $(PAWL_MEMBER_ID)] }
      until:
        exec: *members
        # From the very start of the output, neither the instance's name nor its address appears.
        output: '(?<![\s\S])(?![\s\S]*(?:, $(PAWL_INSTANCE),|://$(PAWL_INSTANCE)[.:]))'
    forceRemove: *remove
    switchover:
      exec: { command: [$(run.login), etcdctl, $(with.flags), move-leader, $(PAWL_CANDIDATE_ID)] }
