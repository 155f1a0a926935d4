# One copy for each namespace that pawl manages. Replace "shop" with its name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pawl
  namespace: shop
rules:
  # What Workloads are made of.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # `create` is only ever a dry run. Without it, pawl cannot foresee that a Pod will be refused.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]

  # For Workloads that read a Secret of the repository. With `get`, pawl also masks the values of their other Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]

  # Optional. A disruption controller that is behind can refuse the next eviction for two minutes. pawl avoids that by
  # removing stale entries from its own budget's `status.disruptedPods`.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets/status]
    verbs: [patch]

  # Optional: tells why a Pod cannot be created or a volume mounted, and leaves pawl's own Events.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]

  # Exec hooks, and HTTP hooks with one verb for each method that they use.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get, create, update, patch, delete]

  # Gating a StatefulSet where it stands.
  - apiGroups: [apps]
    resources: [statefulsets/status]
    verbs: [patch]

  # Pausing a dependent Deployment or StatefulSet, and restoring from a backup.
  - apiGroups: [apps]
    resources: [deployments/scale, statefulsets/scale]
    verbs: [patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list, watch]

  # Pruning keeps a ConfigMap or Secret that an old ReplicaSet still needs.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch]

  # Plain objects. Name each kind that your repository declares. Listing autoscalers also tells pawl whether one
  # still sets an object's replicas.
  - apiGroups: ["", apps, batch, autoscaling, networking.k8s.io]
    resources: [serviceaccounts, deployments, jobs, cronjobs, horizontalpodautoscalers, ingresses, networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pawl
  namespace: shop
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: pawl }
subjects:
  - { kind: ServiceAccount, name: pawl, namespace: pawl-system }
