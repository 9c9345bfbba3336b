---
kind: ClusterRole
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
rules:
  - verbs:
      - create
      - get
      - update
    apiGroups:
      - ""
    resources:
      - events
  - verbs:
      - list
      - watch
    apiGroups:
      - ""
    resources:
      - namespaces
      - services
  - verbs:
      - list
      - watch
    apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
  - verbs:
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - gatewayclasses
      - gateways
      - listenersets
      - referencegrants
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - grpcroutes
      - httproutes
      - tcproutes
      - tlsroutes
      - udproutes
  - verbs:
      - patch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - grpcroutes/status
      - httproutes/status
      - tcproutes/status
      - tlsroutes/status
      - udproutes/status
  - verbs:
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingressclasses
      - ingresses
  - verbs:
      - list
      - watch
    apiGroups:
      - routefeed.dev
    resources:
      - routepolicies
---
kind: ClusterRoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
subjects:
  - kind: ServiceAccount
    name: routefeed
    namespace: routefeed
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "routefeed:routefeed"
---
kind: Role
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
  namespace: routefeed
rules:
  - verbs:
      - create
    apiGroups:
      - coordination.k8s.io
    resources:
      - leases
  - verbs:
      - get
      - update
    apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - routefeed
---
kind: RoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
  namespace: routefeed
subjects:
  - kind: ServiceAccount
    name: routefeed
    namespace: routefeed
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "routefeed:routefeed"
