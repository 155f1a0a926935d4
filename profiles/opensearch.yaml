# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: opensearch
spec:
  description: OpenSearch 2 or later, by its own procedure for a rolling restart. The container needs sh and curl.
  parameters:
    url:
      type: string
      default: http://localhost:9200
      description: The Pod's own REST API.
      find: [sh, -c, "curl -sko /dev/null https://localhost:9200 && echo https://localhost:9200"]
    flags:
      type: list
      default: []
      description: More flags for curl, such as --cacert or --cert.
      find:
        - sh
        - -c
        - |
          for ca in /usr/share/opensearch/config/root-ca.pem /usr/share/opensearch/config/*/ca.crt; do
            ! curl -so /dev/null --cacert "$ca" https://localhost:9200 || exec printf '%s\n' --cacert "$ca"
          done
    user: { type: string, default: admin, description: Who logs in with the password. }
    passwordVariable:
      type: string
      default: OPENSEARCH_INITIAL_ADMIN_PASSWORD
      description: The container's variable with the password. If NAME_FILE is set, that file is read instead.
      find: [sh, -c, '[ -z "$OPENSEARCH_PASSWORD$OPENSEARCH_PASSWORD_FILE" ] || echo OPENSEARCH_PASSWORD']
    passwordFile: { type: string, default: "", description: A file that is read in place of the variable. }
  commands:
    # `api METHOD PATH [BODY]` prints the answer. `excluded` lists the nodes that may hold no shard, and `exclude` sets them.
    shell:
      - sh
      - -ec
      - |
        file=${2:-$(printenv "${1}_FILE" || :)}
        if [ -n "$file" ]; then password=$(cat "$file"); else password=$(printenv "$1" || :); fi
        login=${password:+Authorization: Basic $(printf %s:%s "$3" "$password" | base64 | tr -d '\n')} url=$4
        shift 4
        flags=$(printf '%s\n' "$@") newline='
        '
        fail() { echo "$*" >&2; exit 1; }
        api() (
          IFS=$newline; set -f
          said=$(echo "$login" | curl -sS -m 25 -H @- -H Content-Type:application/json -w '\n%{http_code}' $flags \
            -X "$1" "$url/$2" ${3:+-d "$3"})
          case $said in *"$newline"2??) echo "${said%"$newline"*}" ;; *) fail "$2:" $said ;; esac
        )
        value() { echo "$2" | sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p"; }
        excluded() {
          all=$(api GET '_cluster/settings?filter_path=persistent.cluster.routing.allocation.exclude._name')
          echo "$all" | sed -n 's/.*"_name":"\([^"]*\)".*/\1/p' | tr , '\n'
        }
        exclude() { api PUT _cluster/settings "{\"persistent\":{\"cluster.routing.allocation.exclude._name\":\"$(echo "$*" | tr ' ' ,)\"}}"; }
        $(script)
      - sh
      - $(with.passwordVariable)
      - $(with.passwordFile)
      - $(with.user)
      - $(with.url)
      - $(with.flags)
  # OpenSearch has no command that hands the manager's role over. It elects another as soon as the connections close.
  roles: [node, manager]
  hooks:
    memberId:
      exec: { command: [$(run.shell), "api GET '?filter_path=name'"] }
      output: '"name" *: *"([\w.-]+)"'

    role:
      exec:
        command:
          - $(run.shell)
          - |
            own=$(api GET '?filter_path=name&pretty=false')
            manager=$(api GET '_cat/cluster_manager?h=node&local=true')
            if [ "$(value name "$own")" = "$(echo $manager)" ]; then echo manager; else echo node; fi

    # It reaches the manager, which counts it in. The colour is the whole cluster's, so it would call every node unhealthy
    # while one is away.
    healthy:
      exec:
        command:
          - $(run.shell)
          - |
            own=$(api GET '?filter_path=name&pretty=false')
            nodes=$(api GET '_cluster/state/nodes?filter_path=nodes.*.name&cluster_manager_timeout=3s')
            name=$(value name "$own")
            case $nodes in *"\"$name\""*) ;; *) fail "the cluster's manager does not list it" ;; esac

    # Green. But in an upgrade, a shard whose primary is on a newer node gets no replica on an older one, so the cluster
    # may stay yellow until the next node has moved. That one may go if nothing is recovering and it has no last copy.
    clusterHealthy:
      exec:
        command:
          - $(run.shell)
          - |
            health=$(api GET '_cluster/health?cluster_manager_timeout=3s')
            colour=$(value status "$health")
            [ "$colour" != green ] || exit 0
            [ "$colour" = yellow ] || fail "the cluster is $colour"
            why="the cluster is yellow: $(value unassigned_shards "$health") shards are unassigned, and $(value initializing_shards "$health") recovering"
            for count in initializing_shards relocating_shards delayed_unassigned_shards number_of_in_flight_fetch; do
              [ "$(value $count "$health")" = 0 ] || fail "$why"
            done
            [ "$(value number_of_nodes "$health")" != 1 ] || exit 0
            versions=$(api GET '_cat/nodes?h=version')
            shards=$(api GET '_cat/shards?h=index,shard,state,node')
            [ "$(echo "$versions" | sort -u | grep -c .)" -gt 1 ] || fail "$why"
            echo "$shards" | awk '
              { shard = $1 "[" $2 "]" }
              $3 == "UNASSIGNED" { short[shard] }
              $3 == "STARTED" && $4 != "$(PAWL_MEMBER_ID)" { elsewhere[shard] }
              END { for (shard in short) if (!(shard in elsewhere)) { print "it has the only copy of " shard; exit 1 } }'

    # Replicas wait for the node to return, and a flush shortens their recovery. The setting is transient, so a
    # persistent one of your own is back in force afterwards.
    beforeRestart:
      exec:
        command:
          - $(run.shell)
          - |
            api PUT _cluster/settings '{"transient":{"cluster.routing.allocation.enable":"primaries"}}'
            api POST _flush || :
      timeoutSeconds: 60
    afterRestart:
      exec:
        command:
          - $(run.shell)
          - api PUT '_cluster/settings?cluster_manager_timeout=3s' '{"transient":{"cluster.routing.allocation.enable":null}}'

    # A leaver gives up its vote, without which the last of two could not go on, and then its shards. At most ten votes
    # can be excluded, so those of earlier leavers are cleared.
    decommission:
      exec:
        command:
          - $(run.shell)
          - |
            roles=$(api GET '_nodes/_local?filter_path=nodes.*.roles')
            names=$(excluded)
            case $roles in *'"cluster_manager"'* | *'"master"'*)
              api DELETE '_cluster/voting_config_exclusions?wait_for_removal=false'
              api POST '_cluster/voting_config_exclusions?node_names=$(PAWL_MEMBER_ID)&timeout=20s'
            esac
            exclude $(echo "$names" | grep -vxF $(PAWL_MEMBER_ID)) $(PAWL_MEMBER_ID)
      until:
        exec:
          command:
            - $(run.shell)
            - |
              names=$(excluded)
              shards=$(api GET '_cat/shards?h=node')
              echo "$names" | grep -qxF $(PAWL_MEMBER_ID) || fail "it is not excluded yet"
              held=$(echo "$shards" | awk '$1 == "$(PAWL_MEMBER_ID)" || $NF == "$(PAWL_MEMBER_ID)"' | grep -c .) || exit 0
              fail "it still holds $held shards, which need another node with room and with no copy of them"
    # A node may have the name of one that has left.
    afterJoin: &admit
      exec:
        command:
          - $(run.shell)
          - |
            names=$(excluded)
            echo "$names" | grep -qxF $(PAWL_MEMBER_ID) || exit 0
            api DELETE '_cluster/voting_config_exclusions?wait_for_removal=false'
            exclude $(echo "$names" | grep -vxF $(PAWL_MEMBER_ID))
    recommission: *admit
    # OpenSearch forgets a dead node by itself, and makes new replicas.
    forceRemove:
      exec: { command: [$(run.shell), "api GET '_cluster/health?cluster_manager_timeout=3s'"] }
