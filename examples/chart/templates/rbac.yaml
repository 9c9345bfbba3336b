{{- /* Written by `make manifests`, from the command. */}}
{{- if not .Values.configMap }}
---
kind: ClusterRole
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
rules:
  - verbs:
      - list
      - watch
    apiGroups:
      - ""
    resources:
      - configmaps
      - namespaces
      - secrets
      - services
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
      - apisix.apache.org
    resources:
      - apisixupstreams
  - verbs:
      - list
      - watch
    apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - backendtlspolicies
      - gatewayclasses
      - gateways
      - grpcroutes
      - httproutes
      - listenersets
      - tcproutes
      - tlsroutes
      - udproutes
  - verbs:
      - patch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - backendtlspolicies/status
      - gatewayclasses/status
      - gateways/status
      - grpcroutes/status
      - httproutes/status
      - listenersets/status
      - tcproutes/status
      - tlsroutes/status
      - udproutes/status
  - verbs:
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - referencegrants
  - verbs:
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingressclasses
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
  - verbs:
      - patch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingresses/status
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - routefeed.dev
    resources:
      - routepolicies
  - verbs:
      - patch
    apiGroups:
      - routefeed.dev
    resources:
      - routepolicies/status
---
kind: ClusterRoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
subjects:
  - kind: ServiceAccount
    name: {{ include "routefeed.name" . }}
    namespace: "{{ .Release.Namespace }}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
---
kind: Role
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
  namespace: "{{ .Release.Namespace }}"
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
      - {{ include "routefeed.name" . }}
---
kind: RoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
  namespace: "{{ .Release.Namespace }}"
subjects:
  - kind: ServiceAccount
    name: {{ include "routefeed.name" . }}
    namespace: "{{ .Release.Namespace }}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "{{ .Release.Namespace }}:{{ include "routefeed.name" . }}"
{{- end }}
