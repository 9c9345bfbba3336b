{{- if not .Values.configMap }}
{{- $name := include "routefeed.class" . }}
{{- $controller := include "routefeed.controller" . }}
{{- /* The class of a controller that this one stands in for stays its owner's. */}}
{{- $there := lookup "networking.k8s.io/v1" "IngressClass" "" $name }}
{{- $owner := list (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $there) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $there) }}
{{- if or (not .Values.ingressNginx) (ne (dig "spec" "controller" "" $there) $controller) (deepEqual $owner (list .Release.Namespace .Release.Name)) }}
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ quote $name }}
  {{- if .Values.defaultClass }}
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
  {{- end }}
spec:
  controller: {{ quote $controller }}
{{- end }}
{{- if .Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1" }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ quote $name }}
spec:
  controllerName: {{ quote $controller }}
{{- end }}
{{- end }}
