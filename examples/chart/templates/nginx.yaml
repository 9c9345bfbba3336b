{{- if and .Values.ingressNginx (not .Values.configMap) }}
{{- /* Its settings may restrict access, so they must outlast ingress-nginx. */}}
{{- $there := lookup "v1" "ConfigMap" .Release.Namespace (include "routefeed.name" .) | default (lookup "v1" "ConfigMap" "ingress-nginx" "ingress-nginx-controller") }}
{{- $given := kindIs "map" .Values.nginxSettings }}
{{- if not (or $given $there) }}
{{- fail "nginxSettings: the ConfigMap ingress-nginx/ingress-nginx-controller cannot be read, and it may hold a global allow list or login; set nginxSettings to the data of yours, or to {} if it has none" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "routefeed.metadata" . }}
data: {{ ternary .Values.nginxSettings $there.data $given | default dict | toJson }}
{{- end }}
