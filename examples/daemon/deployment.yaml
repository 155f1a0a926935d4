apiVersion: apps/v1
kind: Deployment
metadata: { name: pawl, namespace: pawl-system }
spec:
  # One holds the Lease, and the other stands by.
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: pawl }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pawl }
    spec:
      serviceAccountName: pawl
      # The Service `pawl` would otherwise add variables named PAWL_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pawl }
      containers:
        - name: pawl
          image: example.com/pawl:0.2.0
          args: [run]
          env:
            - { name: PAWL_REPO, value: "https://example.com/shop.git" }
            - { name: PAWL_NAMESPACE, value: shop }
            - { name: PAWL_POLL, value: 15s }
            - { name: PAWL_LISTEN, value: "0.0.0.0:8080" }
            - { name: HOME, value: /home/pawl }
            - name: PAWL_GIT_TOKEN
              valueFrom: { secretKeyRef: { name: pawl, key: git-token } }
            - name: PAWL_WEBHOOK_SECRET
              valueFrom: { secretKeyRef: { name: pawl, key: webhook-secret, optional: true } }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { port: http, path: /readyz }
          livenessProbe:
            httpGet: { port: http, path: /healthz }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /home/pawl }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: pawl, namespace: pawl-system }
spec:
  selector: { app.kubernetes.io/name: pawl }
  ports:
    - { name: http, port: 80, targetPort: http }
