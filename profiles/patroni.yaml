apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: patroni
spec:
  description: PostgreSQL under Patroni 3 or later. The container needs sh, psql and patronictl.
  parameters:
    port:
      type: integer
      default: 8008
      description: The port of Patroni's REST API.
    configFile:
      type: string
      default: /etc/patroni/patroni.yaml
      description: Patroni's configuration in the container, which patronictl reads.
    config:
      type: string
      default: ""
      description: The ConfigMap that holds that file. An edit of it is then reloaded, with no restart.
    psql:
      type: list
      default: [--username=postgres]
      description: Flags with which psql reaches the local server as a superuser, with no prompt.
    maxLagBytes:
      type: integer
      default: 16777216
      description: How much WAL a healthy standby may have left to replay.
  # In synchronous mode Patroni hands over only to a synchronous standby, and pawl prefers the nearest role.
  roles: [replica, sync, primary]
  hooks:
    role:
      http: { port: $(with.port), path: /patroni }
      output: '"(master|primary|standby_leader|sync_standby|quorum_standby|replica(?!.*_standby": true))"'
      values:
        master: primary
        primary: primary
        standby_leader: primary
        sync_standby: sync
        quorum_standby: sync
        replica: replica
    memberId:
      exec: { command: [sh, -c, 'echo "${PATRONI_NAME:-`uname -n`}"'] }
    # Patroni's /readiness and its own figure for the lag both pass on a standby that receives nothing.
    healthy:
      exec:
        command:
          - psql
          - $(with.psql)
          - -XAtwc
          - >-
            select case
            when not pg_is_in_recovery() then 'ok'
            when status is distinct from 'streaming' then 'it is not streaming from the primary'
            when pg_is_wal_replay_paused() then 'its replay is paused'
            when latest_end_lsn - pg_last_wal_replay_lsn() <= $(with.maxLagBytes) then 'ok'
            else 'it is ' || pg_size_pretty(latest_end_lsn - pg_last_wal_replay_lsn()) || ' behind' end
            from (select) as one left join pg_stat_wal_receiver on true
      output: ^ok$
    # There is a leader, and Patroni is not paused: it would not start PostgreSQL again.
    clusterHealthy:
      http: { port: $(with.port), path: /cluster }
      output: '^(?!.*"pause": true).*"role": "(?:standby_)?leader", "state": "(?:running|streaming)"'
    # patronictl has the REST API's password, which an `http` hook cannot send. It exits with 0 when it is refused.
    switchover:
      exec:
        command:
          - patronictl
          - --config-file=$(with.configFile)
          - switchover
          - --leader=$(PAWL_MEMBER_ID)
          - --candidate=$(PAWL_CANDIDATE_ID)
          - --force
      output: Successfully switched over
      timeoutSeconds: 120
    # Patroni only promises to reload, so this waits until PostgreSQL has.
    reload:
      exec:
        command:
          - sh
          - -ec
          - |
            file=$1 member=$2
            shift 2
            before=`psql "$@" -XAtwc 'select pg_conf_load_time()'`
            scope=`psql "$@" -XAtwc 'show cluster_name'`
            patronictl --config-file="$file" reload "$scope" "$member" --force | grep 'request received'
            for second in `seq 60`; do
              sleep 1
              now=`psql "$@" -XAtwc 'select pg_conf_load_time()'`
              [ "$now" = "$before" ] || break
            done
            [ "$now" != "$before" ] || { echo 'PostgreSQL has not reloaded'; exit 1; }
            pending=`psql "$@" -XAtwc "select string_agg(name, ', ') from pg_settings where pending_restart"`
            [ -z "$pending" ] || { echo "only a restart applies $pending"; exit 1; }
          - sh
          - $(with.configFile)
          - $(PAWL_MEMBER_ID)
          - $(with.psql)
      timeoutSeconds: 90
  rollout:
    rules:
      - { path: "config[$(with.config)]", strategy: Reload }
