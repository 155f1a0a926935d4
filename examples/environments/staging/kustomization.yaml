resources: [../base]
labels:
  - pairs: { environment: staging }
    includeTemplates: true
replicas:
  - { name: store, count: 1 }
images:
  - { name: redis, newTag: 7.4-alpine }
patches:
  - target: { kind: Workload, name: store }
    patch: |
      - { op: replace, path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage, value: 1Gi }
