apiVersion: v1
kind: ConfigMap
metadata:
  name: postgres
data:
  patroni.yaml: |
    scope: postgres
    kubernetes:
      labels: {app: postgres}
      use_endpoints: true
      ports: [{name: postgres, port: 5432}]
    restapi:
      listen: 0.0.0.0:8008
    # Read once, when the cluster is founded. After that, `patronictl edit-config` changes these, and the few
    # parameters that must be the same on all members, such as max_connections.
    bootstrap:
      dcs:
        synchronous_mode: true
        # Patroni names a new synchronous standby in its next loop, and a rollout waits for that.
        loop_wait: 2
        postgresql: {use_pg_rewind: true}
      initdb: [data-checksums, {encoding: UTF8}]
    postgresql:
      listen: 0.0.0.0:5432
      data_dir: /var/lib/postgresql/data/pgdata
      pgpass: /tmp/pgpass
      use_unix_socket: true
      pg_hba:
        - local all all trust
        - local replication all trust
        - host all all all scram-sha-256
        - host replication replicator all scram-sha-256
      # An edit here is reloaded, one member at a time.
      parameters:
        unix_socket_directories: /var/run/postgresql
        work_mem: 8MB
---
# Choose your own passwords, and encrypt this file with SOPS.
apiVersion: v1
kind: Secret
metadata:
  name: postgres-passwords
stringData:
  PATRONI_SUPERUSER_PASSWORD: change-the-superuser
  PATRONI_REPLICATION_PASSWORD: change-the-replicator
  PATRONI_RESTAPI_PASSWORD: change-the-api
---
# The application's login. The Operation in patroni-operations/set-password.yaml gives it to PostgreSQL.
apiVersion: v1
kind: Secret
metadata:
  name: postgres-app
stringData:
  password: change-the-app
