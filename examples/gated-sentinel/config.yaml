# Choose your own password, with no quote or backslash, and encrypt this Secret with SOPS or keep it out of git.
apiVersion: v1
kind: Secret
metadata:
  name: redis
stringData:
  password: change-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: redis
data:
  configure.sh: |
    # The primary is the one that a Sentinel names, or else the last that this Pod knew, or else the first Pod.
    self=$1
    primary=$(timeout 3 redis-cli -e -h redis-sentinel -p 26379 sentinel get-master-addr-by-name main | head -n 1)
    [ -n "$primary" ] || [ ! -f /data/sentinel.conf ] || primary=$(awk '$2 == "monitor" { print $4 }' /data/sentinel.conf)
    : "${primary:=$2}"
    for host in "$self" "$primary"; do until getent hosts "$host"; do sleep 0.2; done; done
    umask 077
    cat > /data/redis.conf <<END
    dir /data
    appendonly yes
    repl-diskless-sync-delay 0
    requirepass "$REDISCLI_AUTH"
    masterauth "$REDISCLI_AUTH"
    replica-announce-ip $self
    END
    [ "$primary" = "$self" ] || echo "replicaof $primary 6379" >> /data/redis.conf
    cat > /data/sentinel.conf <<END
    requirepass "$REDISCLI_AUTH"
    sentinel myid $(echo "$self" | sha1sum | cut -c 1-40)
    sentinel resolve-hostnames yes
    sentinel announce-hostnames yes
    sentinel announce-ip $self
    sentinel monitor main $primary 6379 2
    sentinel auth-pass main "$REDISCLI_AUTH"
    sentinel down-after-milliseconds main 10000
    sentinel failover-timeout main 30000
    END
