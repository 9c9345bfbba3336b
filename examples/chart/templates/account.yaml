apiVersion: v1
kind: ServiceAccount
{{ include "routefeed.metadata" . }}
