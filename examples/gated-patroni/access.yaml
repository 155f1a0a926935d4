# For clients. It has no selector, since Patroni itself points it at the primary.
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  ports:
    - { name: postgres, port: 5432 }
---
# Patroni keeps its state in Endpoints. Kubernetes may collect one that has no Service.
apiVersion: v1
kind: Service
metadata:
  name: postgres-config
spec:
  clusterIP: None
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: postgres
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: postgres
rules:
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [get, list, watch, create, patch, update, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: postgres
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: postgres }
subjects:
  - { kind: ServiceAccount, name: postgres }
