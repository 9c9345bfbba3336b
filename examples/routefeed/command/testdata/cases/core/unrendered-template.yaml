# A template is an error with a hint.
#= match http://a.test/ => error helm template
#= match http://a.test/ => error unrendered-template.yaml:6
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{ .Release.Name }}
