# With patterns, ingress-nginx tries the longer path first, whatever it covers.
#= check --dialect nginx => shadowed short
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: short}
spec:
  rules:
  - {host: 'a.test', http: {paths: [{path: /api/v1, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: long, annotations: {nginx.ingress.kubernetes.io/use-regex: "true"}}
spec:
  rules:
  - {host: 'a.test', http: {paths: [{path: '/api/v[0-9]+', pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}
