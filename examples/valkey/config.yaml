# Choose your own password, and encrypt this Secret with SOPS or keep it out of git.
apiVersion: v1
kind: Secret
metadata:
  name: valkey
stringData:
  password: change-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: valkey
data:
  valkey.conf: |
    dir /data
    appendonly yes
    repl-diskless-sync-delay 0
    cluster-enabled yes
    cluster-preferred-endpoint-type hostname
    # A replica stays with its shard.
    cluster-allow-replica-migration no
  start.sh: |
    # Members remember each other by address. Meeting again by name lets a cluster whose Pods all moved find itself.
    for _ in $(seq 12); do
      sleep 5
      valkey-cli cluster nodes | awk -F '[ ,]' '/fail/ { print $3 }' | xargs -r getent hosts |
        while read -r address _; do valkey-cli cluster meet "$address" 6379; done
    done >/dev/null &
    exec valkey-server /etc/valkey/valkey.conf \
      --cluster-announce-hostname "$1" --cluster-announce-ip "$(hostname -i)" \
      --requirepass "$REDISCLI_AUTH" --primaryauth "$REDISCLI_AUTH"
