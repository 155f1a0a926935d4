resources: [../base]
labels:
  - pairs: { environment: production }
    includeTemplates: true
patches:
  # The container keeps its image, arguments, probe and mounts.
  - patch: |
      apiVersion: pawl.dev/v1
      kind: Workload
      metadata:
        name: store
      spec:
        template:
          spec:
            containers:
              - name: redis
                resources:
                  requests: { memory: 1Gi }
