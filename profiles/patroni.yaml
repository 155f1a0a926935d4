# yaml-language-server: $schema=../schemas/profile.schema.json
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
      description: Patroni's configuration in the container. If there is no such file, patronictl looks for its own.
      find:
        [
          sh,
          -c,
          'for f in "$PATRONICTL_CONFIG_FILE" /home/postgres/postgres.yml; do [ ! -f "$f" ] || exec echo "$f"; done',
        ]
    config:
      type: string
      default: ""
      description: The ConfigMap that holds that file. An edit of it is then reloaded, with no restart.
    psql:
      type: list
      default: [--username=postgres]
      description: Flags with which psql reaches the local server as a superuser, with no prompt.
    passwordVariable:
      type: string
      default: PATRONI_SUPERUSER_PASSWORD
      description: The container's variable with that user's password. If NAME_FILE is set, that file is read instead.
      find:
        - sh
        - -c
        - |
          for v in PATRONI_SUPERUSER_PASSWORD PGPASSWORD_SUPERUSER; do
            [ -z "$(printenv $v ${v}_FILE)" ] || exec echo $v
          done
    passwordFile: { type: string, default: "", description: A file that is read in place of the variable. }
    maxLagBytes:
      type: integer
      default: 16777216
      description: How much WAL a healthy standby may have left to replay.
  commands:
    # A script gets psql's flags as its arguments.
    shell:
      - sh
      - -ec
      - |
        file=${2:-$(printenv "${1}_FILE" || :)}
        if [ -n "$file" ]; then password=$(cat "$file"); else password=$(printenv "$1" || :); fi
        [ -n "$PGPASSWORD$PGPASSFILE" ] || [ -f ~/.pgpass ] || [ -z "$password" ] || export PGPASSWORD="$password"
        [ ! -f "$3" ] || export PATRONICTL_CONFIG_FILE="$3"
        shift 3
        $(script)
      - sh
      - $(with.passwordVariable)
      - $(with.passwordFile)
      - $(with.configFile)
      - $(with.psql)
    # Prints a path of the Pod's own REST API, by the Python that runs patronictl. If that speaks TLS, it is shown the
    # certificate that patronictl would show. Its own is not verified: the request holds no secret, and stays in the Pod.
    api:
      - sh
      - -ec
      - |
        program=$(command -v patronictl) || { echo "there is no patronictl"; exit 1; }
        read -r first <"$program"
        case $first in '#!'*python*) python=${first#??} ;; *) python=python3 ;; esac
        exec $python -c "$@"
      - sh
      - |
        import os, socket, sys
        def get(secure):
            try:
                link = socket.create_connection(("localhost", $(with.port)))
            except OSError:
                link = socket.create_connection((socket.gethostname(), $(with.port)))
            link = secure(link)
            link.sendall(b"GET %s HTTP/1.0\r\n\r\n" % sys.argv[2].encode())
            head, _, body = link.makefile().read().partition("\n\n")
            if not head.startswith("HTTP/"):
                raise ValueError("Patroni has not answered")
            print(body)
            sys.exit(head.split()[1] != "200")
        def tls(link):
            import ssl, yaml
            files = [sys.argv[1], os.getenv("PATRONICTL_CONFIG_FILE", ""), os.path.expanduser("~/.config/patroni/patronictl.yaml")]
            config = next((yaml.safe_load(open(file)) for file in files if os.path.isfile(file)), {})
            def setting(part, key):
                return os.getenv(("PATRONI_%s_%s" % (part, key)).upper()) or config.get(part, {}).get(key)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            for part in [part for part in ("ctl", "restapi") if setting(part, "certfile")][:1]:
                context.load_cert_chain(*(setting(part, key) for key in ("certfile", "keyfile", "keyfile_password")))
            return context.wrap_socket(link)
        for secure in (lambda link: link, tls):
            try:
                get(secure)
            except (OSError, ValueError) as error:
                fault = error
        sys.exit("Patroni's API on port $(with.port): %s" % fault)
      - $(with.configFile)
  # In synchronous mode Patroni hands over only to a synchronous standby, and pawl prefers the nearest role.
  roles: [replica, sync, primary]
  hooks:
    role:
      exec: { command: [$(run.api), /patroni] }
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
      # Scripts have it between single quotes.
      output: ^([^'\n]+)$
    # Patroni's /readiness and its own figure for the lag both pass on a standby that receives nothing.
    healthy:
      exec:
        command:
          - $(run.shell)
          - >-
            psql "$@" -XAtwc "select case
            when not pg_is_in_recovery() then 'ok'
            when status is distinct from 'streaming' then 'it is not streaming from the primary'
            when pg_is_wal_replay_paused() then 'its replay is paused'
            when latest_end_lsn - pg_last_wal_replay_lsn() <= $(with.maxLagBytes) then 'ok'
            else 'it is ' || pg_size_pretty(latest_end_lsn - pg_last_wal_replay_lsn()) || ' behind' end
            from (select) as one left join pg_stat_wal_receiver on true"
      output: ^ok$
    # There is a leader, and Patroni is not paused: it would not start PostgreSQL again.
    clusterHealthy:
      exec: { command: [$(run.api), /cluster] }
      output: '^(?!.*"pause": true).*"role": "(?:standby_)?leader", "state": "(?:running|streaming)"'
    # patronictl exits with 0 when it is refused.
    switchover:
      exec:
        command:
          - $(run.shell)
          - patronictl switchover --leader='$(PAWL_MEMBER_ID)' --candidate='$(PAWL_CANDIDATE_ID)' --force
      output: Successfully switched over
      timeoutSeconds: 120
    # Patroni only promises to reload, so this waits until PostgreSQL has.
    reload:
      exec:
        command:
          - $(run.shell)
          - |
            before=`psql "$@" -XAtwc 'select pg_conf_load_time()'`
            scope=`psql "$@" -XAtwc 'show cluster_name'`
            patronictl reload "$scope" '$(PAWL_MEMBER_ID)' --force | grep 'request received'
            for second in `seq 60`; do
              sleep 1
              now=`psql "$@" -XAtwc 'select pg_conf_load_time()'`
              [ "$now" = "$before" ] || break
            done
            [ "$now" != "$before" ] || { echo 'PostgreSQL has not reloaded'; exit 1; }
            pending=`psql "$@" -XAtwc "select string_agg(name, ', ') from pg_settings where pending_restart"`
            [ -z "$pending" ] || { echo "only a restart applies $pending"; exit 1; }
      timeoutSeconds: 90
  rollout:
    rules:
      - { path: "config[$(with.config)]", strategy: Reload }
