{{- if and .Values.ingressNginx (not .Values.configMap) }}
{{- /* Its settings may restrict access, so they must outlast ingress-nginx. */}}
{{- $there := lookup "v1" "ConfigMap" .Release.Namespace (include "routefeed.name" .) | default (lookup "v1" "ConfigMap" "ingress-nginx" "ingress-nginx-controller") }}
apiVersion: v1
kind: ConfigMap
{{ include "routefeed.metadata" . }}
data: {{ .Values.nginxSettings | default $there.data | default dict | toJson }}
{{- end }}
