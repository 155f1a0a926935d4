# Makes a cluster of the first six Pods, once. It leaves one that exists alone.
apiVersion: batch/v1
kind: Job
metadata:
  name: valkey-found
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: found
          image: valkey/valkey:9.1.0
          env:
            - { name: REDISCLI_AUTH, valueFrom: { secretKeyRef: { name: valkey, key: password } } }
          command:
            - sh
            - -ec
            - |
              set -- $(seq -f valkey-%g.valkey 0 5)
              for host; do until valkey-cli -e -h $host ping; do sleep 1; done; done
              valkey-cli -h $1 cluster info | grep -q cluster_state:ok ||
                valkey-cli --cluster create $(printf '%s:6379 ' "$@") --cluster-replicas 1 --cluster-yes
