# An ordinary StatefulSet, which knows nothing of pawl.
apiVersion: v1
kind: Service
metadata:
  name: vault
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: vault }
  ports:
    - { name: client, port: 8200 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vault
spec:
  replicas: 3
  serviceName: vault
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: vault }
  template:
    metadata:
      labels: { app: vault }
    spec:
      securityContext: { runAsUser: 100, runAsGroup: 1000, fsGroup: 1000 }
      containers:
        - name: vault
          image: hashicorp/vault:2.0.1
          command: [vault, server, -config=/vault/config/vault.hcl]
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: VAULT_ADDR, value: "http://127.0.0.1:8200" }
            # The profile finds a member by its id or its address, which have the name of its instance.
            - { name: VAULT_RAFT_NODE_ID, value: $(POD) }
            - { name: VAULT_API_ADDR, value: "http://$(POD).vault.$(NAMESPACE).svc:8200" }
            - { name: VAULT_CLUSTER_ADDR, value: "https://$(POD).vault.$(NAMESPACE).svc:8201" }
          ports:
            - { name: client, containerPort: 8200 }
            - { name: cluster, containerPort: 8201 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          readinessProbe:
            httpGet: { port: client, path: "/v1/sys/health?standbyok=true" }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 10
          volumeMounts:
            - { name: data, mountPath: /vault/data }
            - { name: config, mountPath: /vault/config }
            - { name: token, mountPath: /vault/pawl }
      volumes:
        - { name: config, configMap: { name: vault } }
        - { name: token, secret: { secretName: vault-pawl } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
