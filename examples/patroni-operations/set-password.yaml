# yaml-language-server: $schema=../../schemas/operation.schema.json
# Gives the role `app` the password in the Secret `postgres-app`, and creates the role if need be.
# To rotate it: commit the new Secret, wait until pawl has converged, then commit this under a new name.
apiVersion: pawl.dev/v1
kind: Operation
metadata:
  name: set-password
spec:
  workload: postgres
  type: Run
  role: primary
  exec:
    command:
      - sh
      - -c
      - |
        psql -X --set=ON_ERROR_STOP=1 <<'END'
        select 'create role app' where to_regrole('app') is null \gexec
        \set password `cat /etc/app/password`
        alter role app login password :'password';
        END
