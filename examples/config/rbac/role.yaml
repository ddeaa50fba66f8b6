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
  - patch
  - watch
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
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
  - infrastructure.example.com
  resources:
  - cloudclusters
  - cloudmachines
  - floatingippools
  - hostedcontrolplanes
  - privateendpoints
  - vpcendpoints
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - infrastructure.example.com
  resources:
  - cloudclusters/status
  - cloudmachines/status
  - floatingippools/status
  - hostedcontrolplanes/status
  - privateendpoints/status
  - vpcendpoints/status
  verbs:
  - patch
- apiGroups:
  - infrastructure.example.com
  resources:
  - metalmachines
  verbs:
  - get
  - list
  - update
  - watch
- apiGroups:
  - infrastructure.example.com
  resources:
  - metalmachines/status
  verbs:
  - update
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - ipaddressclaims
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - ipaddressclaims/status
  verbs:
  - patch
- apiGroups:
  - ipam.cluster.x-k8s.io
  resources:
  - ipaddresses
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
