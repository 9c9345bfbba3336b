# An annotation is modelled only with its dialect.
#= check => unmodelled rewritten
#= check --dialect nginx => clean
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rewritten, annotations: {nginx.ingress.kubernetes.io/rewrite-target: /x}}
spec:
  rules:
  - {host: 'a.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
