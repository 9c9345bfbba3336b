{{- define "routefeed.name" -}}
{{ contains "routefeed" .Release.Name | ternary .Release.Name (print .Release.Name "-routefeed") }}
{{- end }}

{{- define "routefeed.labels" -}}
{app.kubernetes.io/name: {{ include "routefeed.name" . }}}
{{- end }}

{{- define "routefeed.metadata" -}}
metadata:
  name: {{ include "routefeed.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "routefeed.class" -}}
{{ .Values.className | default (.Values.ingressNginx | ternary "nginx" "routefeed") }}
{{- end }}

{{- define "routefeed.controller" -}}
{{ .Values.controllerName | default (.Values.ingressNginx | ternary "k8s.io/ingress-nginx" "routefeed.dev/gateway") }}
{{- end }}
