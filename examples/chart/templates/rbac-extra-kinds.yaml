{{- if and .Values.extraKinds (not .Values.configMap) }}
{{- $name := print .Release.Namespace ":" (include "routefeed.name" .) ":extra-kinds" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
rules:
  {{- if has "route" .Values.extraKinds }}
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list, watch]
  {{- end }}
  {{- if has "ingressroute" .Values.extraKinds }}
  - apiGroups: [traefik.io]
    resources: [ingressroutes, middlewares, tlsoptions, traefikservices]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "routefeed.name" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
