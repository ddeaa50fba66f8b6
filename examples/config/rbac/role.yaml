---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: safedelete-examples
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  - machines
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - infrastructure.example.com
  resources:
  - cloudmachines
  - hostedcontrolplanes
  - privateendpoints
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - infrastructure.example.com
  resources:
  - cloudmachines/status
  - hostedcontrolplanes/status
  - privateendpoints/status
  verbs:
  - patch
