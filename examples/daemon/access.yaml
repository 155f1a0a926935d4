# What a daemon needs to run Workloads, ConfigMaps, Secrets and Services in the namespace `shop`.
apiVersion: v1
kind: Namespace
metadata:
  name: pawl-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: pawl, namespace: pawl-system }
---
# The Lease, the inventory and suspensions. It cannot read the Secret that holds its own git token.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: pawl-state, namespace: pawl-system }
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: pawl-state, namespace: pawl-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: pawl-state }
subjects:
  - { kind: ServiceAccount, name: pawl, namespace: pawl-system }
---
# Repeat this Role and its binding for each namespace, and add the other kinds that the repository declares.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: pawl, namespace: shop }
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets, services, persistentvolumeclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  # Only for hooks. An HTTP hook with another method than GET or POST needs that verb too.
  - apiGroups: [""]
    resources: [pods/exec, pods/proxy]
    verbs: [get, create]
  # Only for spec.statefulSet.
  - apiGroups: [apps]
    resources: [statefulsets/status]
    verbs: [patch]
  # Only for Deployments and StatefulSets that depend on a Workload.
  - apiGroups: [apps]
    resources: [deployments/scale, statefulsets/scale]
    verbs: [patch]
  # Only for fromBackup.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: pawl, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: pawl }
subjects:
  - { kind: ServiceAccount, name: pawl, namespace: pawl-system }
---
# For placement, and to foresee whether a resize or a volume's growth can work. Both are only read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: pawl-surroundings }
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
metadata: { name: pawl-surroundings }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pawl-surroundings }
subjects:
  - { kind: ServiceAccount, name: pawl, namespace: pawl-system }
