# Optional, and read-only. Placement by spread or as a Daemon needs Nodes; storage classes tell beforehand whether a
# volume can grow; volumes tell whether a Pod on a cordoned node could start on another.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pawl-placement
rules:
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pawl-placement
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pawl-placement }
subjects:
  - { kind: ServiceAccount, name: pawl, namespace: pawl-system }
