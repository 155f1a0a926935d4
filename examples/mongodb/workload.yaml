# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: mongodb
spec:
  profile: mongodb
  replicas: 3
  template:
    spec:
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999 }
      containers:
        - name: mongodb
          image: mongo:8.3.7
          command:
            - sh
            - -ec
            # mongod refuses a key file that others may read, as a mounted Secret would be.
            - (umask 077; printf %s "$KEY" > /tmp/key); exec mongod --keyFile /tmp/key "$@"
            - sh
          args: [--replSet=main, --bind_ip_all, --dbpath=/data/db]
          env:
            - { name: KEY, valueFrom: { secretKeyRef: { name: mongodb, key: key } } }
            # The profile's hooks log in with these.
            - { name: MONGO_INITDB_ROOT_USERNAME, value: root }
            - { name: MONGO_INITDB_ROOT_PASSWORD, valueFrom: { secretKeyRef: { name: mongodb, key: password } } }
          ports:
            - { name: client, containerPort: 27017 }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          readinessProbe:
            tcpSocket: { port: client }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /data/db }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: mongodb
spec:
  selector:
    pawl.dev/workload: mongodb
  ports:
    - { name: client, port: 27017 }
