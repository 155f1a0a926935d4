# yaml-language-server: $schema=../../schemas/workload.schema.json
apiVersion: pawl.dev/v1
kind: Workload
metadata:
  name: search
spec:
  profile: opensearch
  replicas: 3
  instanceManagementPolicy: Parallel
  template:
    spec:
      securityContext: { runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 }
      containers:
        - name: opensearch
          image: opensearchproject/opensearch:3.5.0
          env:
            - { name: node.name, value: $(PAWL_INSTANCE) }
            - { name: discovery.seed_hosts, value: search }
            - { name: cluster.initial_cluster_manager_nodes, value: "search-0,search-1,search-2" }
            # So that the node's vm.max_map_count does not matter.
            - { name: node.store.allow_mmap, value: "false" }
            - { name: OPENSEARCH_JAVA_OPTS, value: -Xms512m -Xmx512m }
            - { name: DISABLE_SECURITY_PLUGIN, value: "true" }
            - { name: DISABLE_INSTALL_DEMO_CONFIG, value: "true" }
          ports:
            - { name: client, containerPort: 9200 }
            - { name: transport, containerPort: 9300 }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          readinessProbe:
            tcpSocket: { port: client }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /usr/share/opensearch/data }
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
  name: search
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { pawl.dev/workload: search }
  ports:
    - { name: client, port: 9200 }
