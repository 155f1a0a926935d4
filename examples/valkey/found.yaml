# Makes a cluster of the first instances, once. It leaves one that exists alone.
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
              set -- valkey-a-0 valkey-a-1 valkey-b-0 valkey-b-1 valkey-c-0 valkey-c-1
              for host; do until valkey-cli -e -h $host ping; do sleep 1; done; done
              valkey-cli -h $1 cluster info | grep -q cluster_state:ok ||
                valkey-cli --cluster create $1:6379 $3:6379 $5:6379 --cluster-yes
              while [ $# -gt 0 ]; do
                if valkey-cli -h $2 cluster info | grep -q 'cluster_known_nodes:1\b'; then
                  valkey-cli --cluster add-node $2:6379 $1:6379 \
                    --cluster-replica --cluster-master-id "$(valkey-cli -h $1 cluster myid)"
                fi
                shift 2
              done
