resources: [workload.yaml]
