# Choose your own values, and encrypt this Secret with SOPS or keep it out of git.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  cookie: change-me-to-a-long-random-text
  password: change-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rabbitmq
data:
  cluster.conf: |
    # A node with no data joins the cluster of these, so a later one need not be listed.
    cluster_formation.peer_discovery_backend = classic_config
    cluster_formation.classic_config.nodes.1 = rabbit@rabbitmq-0
    cluster_formation.classic_config.nodes.2 = rabbit@rabbitmq-1
    cluster_formation.classic_config.nodes.3 = rabbit@rabbitmq-2
    default_queue_type = quorum
