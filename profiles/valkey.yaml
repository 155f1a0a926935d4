# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: valkey
spec:
  description: Valkey Cluster or Redis Cluster, with a pool for each shard or all shards in one StatefulSet
  parameters:
    port:
      type: integer
      default: 6379
      description: The port for clients.
      find:
        - sh
        - -c
        - printenv VALKEY_TLS_PORT_NUMBER REDIS_TLS_PORT_NUMBER REDIS_TLS_PORT VALKEY_PORT_NUMBER REDIS_PORT_NUMBER | head -n 1
    flags:
      type: list
      default: []
      description: More arguments for valkey-cli or redis-cli, such as --tls or --user.
      find:
        - sh
        - -c
        - |
          cert=${VALKEY_TLS_CERT_FILE:-$REDIS_TLS_CERT_FILE} key=${VALKEY_TLS_KEY_FILE:-$REDIS_TLS_KEY_FILE}
          ca=${VALKEY_TLS_CA_FILE:-$REDIS_TLS_CA_FILE}
          [ -z "$cert" ] || printf '%s\n' --tls --cert "$cert" --key "$key" ${ca:+--cacert "$ca"}
    passwordVariable:
      type: string
      default: REDISCLI_AUTH
      description: The container's variable with the password. If NAME_FILE is set, that file is read instead.
      find:
        - sh
        - -c
        - |
          for v in REDISCLI_AUTH VALKEY_PASSWORD REDIS_PASSWORD AUTH; do
            [ -z "$(printenv $v ${v}_FILE)" ] || exec echo $v
          done
    passwordFile: { type: string, default: "", description: A file that is read in place of the variable. }
  commands:
    # `tool` is the client with the password and the flags. `cli` adds the port, and -e, without which an error reply
    # has exit code 0.
    shell:
      - sh
      - -ec
      - |
        file=${2:-$(printenv "${1}_FILE" || :)}
        if [ -n "$file" ]; then password=$(cat "$file"); else password=$(printenv "$1" || :); fi
        [ -z "$password" ] || export REDISCLI_AUTH="$password" VALKEYCLI_AUTH="$password"
        shift 2
        program=$(command -v valkey-cli || command -v redis-cli) || { echo "there is no valkey-cli or redis-cli"; exit 1; }
        flags=$(printf '%s\n' "$@") newline='
        '
        tool() (IFS=$newline; set -f; exec "$program" $flags "$@")
        cli() { tool -e -p $(with.port) "$@"; }
        $(script)
      - sh
      - $(with.passwordVariable)
      - $(with.passwordFile)
      - $(with.flags)
  roles: [replica, primary]
  roleScope: Pool
  hooks:
    memberId:
      exec: { command: [$(run.shell), cli cluster myid] }
      output: ^([0-9a-f]{40})$

    # A line of `cluster nodes` is: id, address and hostname, flags, its primary, four more fields, and its slots.
    # A primary with no slots has nothing to hand over.
    role:
      exec:
        command:
          - $(run.shell)
          - |
            cli cluster nodes |
              awk '$3 ~ /myself/ { print ($3 ~ /master/ && $9 ~ /^[0-9]/ ? "primary" : "replica") }'
      output: ^(primary|replica)$

    healthy:
      exec:
        command:
          - $(run.shell)
          - |
            state=$(cli cluster info; cli info)
            case $state in
              *loading:1*) echo "it is loading its data" ;;
              *master_link_status:down*) echo "its link to its primary is down" ;;
              *cluster_state:ok*) exit 0 ;;
              *) echo "it does not see a cluster that serves every slot" ;;
            esac
            exit 1

    clusterHealthy:
      exec:
        command:
          - $(run.shell)
          - |
            nodes=$(cli cluster nodes)
            echo "$nodes" | awk '$3 ~ /fail|handshake|noaddr/ { print $2, "is flagged", $3; bad = 1 } END { exit bad }'
            tool --cluster check 127.0.0.1:$(with.port)

    # Only the primary's own replica can take over, and in one StatefulSet the candidate may be another shard's.
    switchover:
      exec:
        command:
          - $(run.shell)
          - |
            leads() { cli role | grep -qx master; }
            nodes=$(cli cluster nodes)
            leads || exit 0
            heir=$(echo "$nodes" | awk -v self="$(PAWL_MEMBER_ID)" -v wanted="$(PAWL_CANDIDATE_ID)" '
              $4 == self && $3 !~ /fail/ && (!heir || $1 == wanted) { heir = $2 }
              END { sub(/:[0-9]+@.*/, "", heir); print heir }')
            [ -n "$heir" ] || { echo "it has no replica to hand over to"; exit 1; }
            cli -h "$heir" cluster failover
            for _ in $(seq 100); do leads || exit 0; sleep 0.1; done
            echo "the replica at $heir has not taken over"
            exit 1

    # Valkey needs no announcement, but with this hook members join one at a time.
    join:
      exec: { command: [$(run.shell), cli cluster info] }
      output: cluster_state:ok

    # A newcomer replicates a primary whose hostname is like its own but for the ordinal, and of those the one with
    # the fewest replicas. If there is none it is a new shard, and gets its share of the slots.
    afterJoin:
      runOn: Peer
      timeoutSeconds: 3600
      exec:
        command:
          - $(run.shell)
          - |
            new="-h $(PAWL_HOST)"
            id=$(cli $new cluster myid)
            cli $new role | grep -qx master || exit 0
            address=$(getent hosts $(PAWL_HOST) | awk '{ print $1; exit }')
            cli cluster nodes | grep -q "^$id" || cli cluster meet "$address" $(with.port) >/dev/null
            # A slot that is sent to a node that its owner does not know yet is left half moved.
            met() {
              cli $new cluster info | grep -q cluster_state:ok || return
              for host in $(cli cluster nodes | awk '$3 !~ /myself/ { sub(/:[0-9]+@.*/, "", $2); print $2 }'); do
                cli -h "$host" cluster nodes | grep -q "^$id" || return
              done
            }
            for _ in $(seq 60); do met && break; sleep 0.5; done
            met || { echo "not every member has met it"; exit 1; }
            nodes=$(cli cluster nodes)
            primary=$(echo "$nodes" | awk -v id="$id" -v name=$(PAWL_INSTANCE) '
              function shard(host) { sub(/-[0-9]+(\..*)?$/, "", host); return host }
              $1 == id { next }
              { replicas[$4]++; split($2, address, ",") }
              $9 ~ /^[0-9]/ && (address[2] == "" || shard(address[2]) == shard(name)) { primaries[$1] }
              END { for (one in primaries) if (!best || replicas[one] < replicas[best]) best = one; print best }')
            [ -z "$primary" ] || { cli $new cluster replicate "$primary"; exit; }
            if cli $new client list | grep -E 'cmd=(cluster.(setslot|getkeysinslot)|migrate)'; then
              echo "slots are still moving"; exit 1
            fi
            # With no answer to its questions, `fix` only closes the slots that an earlier attempt left open.
            if cli $new cluster nodes | grep -q 'myself.*\['; then
              tool --cluster fix "$address:$(with.port)" </dev/null >/dev/null
            fi
            # The others send keys to the address that is given here. Its progress is kept back, so that it runs to
            # its end even if pawl does not.
            said=$(tool --cluster rebalance "$address:$(with.port)" --cluster-use-empty-masters 2>&1) ||
              { echo "$said" | tail -n 3; exit 1; }
            cli cluster nodes | awk -v id="$id" '$1 == id && $9 ~ /^[0-9]/ { has = 1 } END { exit !has }'

    # The last member of a shard gives its slots to the others. A newcomer that never ran has no id, and is no member.
    decommission:
      runOn: Peer
      timeoutSeconds: 3600
      exec:
        command:
          - $(run.shell)
          - |
            id="$(PAWL_MEMBER_ID)"
            nodes=$(cli cluster nodes)
            line=$(echo "$nodes" | awk -v id="$id" '$1 == id')
            [ -n "$line" ] || exit 0
            if [ "$(echo "$line" | wc -w)" -gt 8 ]; then
              address=$(getent hosts $(PAWL_HOST) | awk '{ print $1; exit }')
              if cli -h $(PAWL_HOST) client list | grep -E 'cmd=(cluster.(setslot|getkeysinslot)|migrate)'; then
                echo "slots are still moving"; exit 1
              fi
              if cli -h $(PAWL_HOST) cluster nodes | grep -q 'myself.*\['; then
                tool --cluster fix "$address:$(with.port)" </dev/null >/dev/null
              fi
              said=$(tool --cluster rebalance "$address:$(with.port)" --cluster-weight "$id=0" 2>&1) ||
                { echo "$said" | tail -n 3; exit 1; }
            else
              case $line in *fail*) cli cluster forget "$id"; exit ;; esac
            fi
            # This refuses a member that still has a slot.
            tool --cluster del-node 127.0.0.1:$(with.port) "$id"

    forceRemove:
      exec:
        command:
          - $(run.shell)
          - |
            id="$(PAWL_MEMBER_ID)"
            nodes=$(cli cluster nodes)
            line=$(echo "$nodes" | awk -v id="$id" '$1 == id')
            [ -n "$line" ] || exit 0
            [ "$(echo "$line" | wc -w)" -le 8 ] || { echo "it still has slots, which no replica has taken"; exit 1; }
            cli cluster forget "$id"
