# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: sentinel
spec:
  description: Redis 6.2 or later, or Valkey, with replicas and a Sentinel in each Pod, or with a fixed primary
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
    sentinelPort:
      type: integer
      default: 26379
      description: The port of the Pod's Sentinel, or 0 where there is none and the primary is fixed.
      # 670B is 26379, and 0A a socket that listens.
      find:
        - sh
        - -c
        - |
          printenv REDIS_SENTINEL_PORT VALKEY_SENTINEL_PORT REDIS_SENTINEL_TLS_PORT_NUMBER VALKEY_SENTINEL_TLS_PORT_NUMBER |
            grep -m 1 -x '[0-9]*' || grep -qs ':670B [0:]* 0A' /proc/net/tcp /proc/net/tcp6 || echo 0
    sentinelPasswordVariable:
      type: string
      default: ""
      description: The variable with Sentinel's own password, if it has one that is not the server's. NAME_FILE works too.
      find: [sh, -c, "echo ${SENTINELAUTH:+SENTINELAUTH}"]
    group: { type: string, default: "", description: "Sentinel's name for the primary, if it watches several." }
    maxLagBytes: { type: integer, default: 16777216, description: How far behind a healthy replica may be. }
  onlyWith:
    clusterHealthy: [sentinelPort]
    switchover: [sentinelPort]
    decommission: [sentinelPort]
    forceRemove: [sentinelPort]
  commands:
    # `cli` reaches a server and `sentinel` a Sentinel, the Pod's own unless -h follows. `info` and `field` pick a value
    # from their answers. `watch` reads what Sentinel knows of the primary. Only a Sentinel that wants a password gets one.
    shell:
      - sh
      - -ec
      - |
        fail() { echo "$*"; exit 1; }
        secret() {
          file=${2:-$(printenv "${1}_FILE" || :)}
          if [ -n "$file" ]; then cat "$file"; else printenv "$1" || :; fi
        }
        password=$(secret "$1" "$2")
        other=$(secret "$3") group=$4 key=
        shift 4
        program=$(command -v valkey-cli || command -v redis-cli) || fail "there is no valkey-cli or redis-cli"
        flags=$(printf '%s\n' "$@") newline='
        '
        tool() (
          IFS=$newline; set -f; unset REDISCLI_AUTH VALKEYCLI_AUTH
          [ -z "$1" ] || export REDISCLI_AUTH="$1"
          shift; exec timeout 5 "$program" $flags -e "$@"
        )
        cli() { tool "$password" -p $(with.port) "$@"; }
        sentinel() { tool "$key" -p $(with.sentinelPort) "$@"; }
        info() { echo "$2" | tr -d '\r' | sed -n "s/^$1://p"; }
        field() { echo "$2" | awk -v want="$1" 'NR % 2 { key = $0; next } key == want'; }
        live() { awk 'NR % 2 { key = $0; next } { at[key] = $0 } key == "flags" && !/down|disconnected/ { print at["ip"], at["port"] }'; }
        watch() {
          sentinel ping >/dev/null 2>&1 || key=${other:-$password}
          if [ -z "$group" ]; then watched=$(sentinel sentinel masters); else watched=$(sentinel sentinel master "$group"); fi
          group=$(field name "$watched")
          case $group in "") fail "its Sentinel watches nothing" ;; *"$newline"*) fail "set group to one of:" $group ;; esac
        }
        settled() { [ "$(field flags "$watched")" = master ] || fail "Sentinel flags the primary $(field flags "$watched")"; }
        $(script)
      - sh
      - $(with.passwordVariable)
      - $(with.passwordFile)
      - $(with.sentinelPasswordVariable)
      - $(with.group)
      - $(with.flags)
  roles: [replica, primary]
  hooks:
    role:
      exec: { command: [$(run.shell), cli info replication] }
      output: ^role:(master|slave)\s*$
      values: { master: primary, slave: replica }

    # Addresses may be those of Services, so servers are told apart by run_id. A replica that still follows the old
    # primary has a link that is up, and would be stranded by that one's restart.
    healthy:
      exec:
        command:
          - $(run.shell)
          - |
            own=$(cli info) upstream=
            [ "$(info cluster_enabled "$own")" != 1 ] || fail "it is part of a cluster, which the profile valkey is for"
            [ "$(info loading "$own")" = 0 ] || fail "it is loading its data"
            if [ "$(info role "$own")" = slave ]; then
              [ "$(info master_link_status "$own")" = up ] || fail "its link to its primary is down"
              upstream=$(cli -h "$(info master_host "$own")" -p "$(info master_port "$own")" info)
              lag=$(($(info master_repl_offset "$upstream") - $(info slave_repl_offset "$(cli info replication)")))
              [ $lag -le $(with.maxLagBytes) ] || fail "it is $lag bytes behind"
            fi
            if [ $(with.sentinelPort) = 0 ]; then
              cli client list | grep -q ' name=sentinel-' || exit 0
              fail "a Sentinel watches it, so set sentinelPort"
            fi
            watch; settled
            named=$(cli -h "$(field ip "$watched")" -p "$(field port "$watched")" info)
            [ "$(info run_id "$named") $(info role "$named")" = "$(info run_id "${upstream:-$own}") master" ] ||
              fail "it neither is nor follows the primary that Sentinel names, $(field ip "$watched")"

    # The Sentinels could fail over, and are not doing so.
    clusterHealthy:
      exec: { command: [$(run.shell), 'watch; settled; sentinel sentinel ckquorum "$group"'] }

    # Sentinel promotes a replica while the primary still takes writes, which are then lost. So writes are paused, every
    # replica that it may pick catches up, and the pause ends only once the old primary follows the new one. Sentinel
    # may hold a dead connection to a replica that has just restarted, and then fails to move it for minutes. So the hook
    # waits until Sentinel hears from all, moves them itself too, and sees the failover to its end.
    switchover:
      choosesSuccessor: true
      timeoutSeconds: 120
      exec:
        command:
          - $(run.shell)
          - |
            [ "$(info role "$(cli info replication)")" = master ] || exit 0
            watch; settled
            followers() { cli info replication | sed -n 's/^slave[0-9]*:ip=\([^,]*\),port=\([0-9]*\).*/\1 \2/p'; }
            known() {
              heard=$(field last-ok-ping-reply "$(sentinel sentinel replicas "$group")" | awk '$1 < 2000' | wc -l)
              [ $heard -ge $(followers | wc -l) ]
            }
            each() { echo "$replicas" | while read -r host port; do "$1" "$(cli -h "$host" -p "$port" info replication)"; done; }
            behind() {
              [ "$(info master_link_status "$1")" = up ] && [ "$(info slave_repl_offset "$1")" -ge "$offset" ] || echo "$host"
            }
            promoted() { [ "$(info role "$1")" != master ] || echo "$host $port"; }
            within() { end=$(($(date +%s) + $1)); until "$2"; do [ "$(date +%s)" -le $end ] || return; sleep 0.05; done; }
            caught() { offset=$(info master_repl_offset "$(cli info replication)"); late=$(each behind); [ -z "$late" ]; }
            ended() { watch; [ "$(field flags "$watched")" = master ]; }
            decided() { heir=$(each promoted); [ -n "$heir" ] || { ended && heir=$(each promoted); }; }
            named() { watch; [ "$(sentinel sentinel get-master-addr-by-name "$group" | tr '\n' ' ')" = "$heir " ]; }

            within 40 known || :
            replicas=$(sentinel sentinel replicas "$group" | live) others=$(followers)
            [ -n "$replicas" ] || fail "Sentinel knows no replica that is up"
            within 5 caught || fail "a replica is behind:" $late
            trap 'cli client unpause >/dev/null' EXIT
            cli client pause 30000 write
            within 2 caught || fail "a replica is behind:" $late
            sentinel sentinel failover "$group"
            within 20 decided || :
            [ -n "$heir" ] || fail "Sentinel has promoted no replica"
            cli replicaof $heir
            cli client unpause
            cli config rewrite || :
            echo "$others" | while read -r host port; do
              [ "$(info role "$(cli -h "$host" -p "$port" info replication)")" != slave ] || cli -h "$host" -p "$port" replicaof $heir || :
            done
            # As Sentinel would, so that clients ask it again.
            within 10 named || :
            cli client kill type normal
            within 60 ended || fail "Sentinel has not finished the failover"

    # Sentinels never forget one another, so one that has gone would count against their majority for good.
    decommission: &forget
      runOn: Peer
      timeoutSeconds: 120
      exec:
        command:
          - $(run.shell)
          - |
            watch; settled
            sentinel -h $(PAWL_HOST) sentinel remove "$group" || :
            { sentinel sentinel sentinels "$group" | live; echo 127.0.0.1 $(with.sentinelPort); } | while read -r host port; do
              [ "$(sentinel -h "$host" -p "$port" sentinel reset "$group")" = 1 ] || continue
              # The others announce themselves every two seconds.
              sleep 3
            done
    forceRemove: *forget
