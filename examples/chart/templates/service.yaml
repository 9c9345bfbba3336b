{{- if not .Values.configMap }}
apiVersion: v1
kind: Service
{{ include "routefeed.metadata" . }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- if ne .Values.service.type "ClusterIP" }}
  externalTrafficPolicy: {{ .Values.service.externalTrafficPolicy }}
  {{- end }}
  selector: {{ include "routefeed.labels" . }}
  ports:
    {{- toYaml .Values.service.ports | nindent 4 }}
{{- end }}
