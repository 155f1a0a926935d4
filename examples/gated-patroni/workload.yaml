# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: postgres
spec:
  statefulSet: postgres
  profile: { name: patroni, with: { config: postgres } }
  rollout:
    rules:
      - { path: "config[postgres-app]", strategy: Reload }
  hooks:
    # A dump on the member's own volume guards against a bad upgrade, and nothing else. Call your backup tool here.
    beforeRollout:
      exec:
        command: [sh, -ec, "cd /var/lib/postgresql/data; pg_dumpall --file=dump.new; mv dump.new before-rollout.sql"]
      timeoutSeconds: 300
