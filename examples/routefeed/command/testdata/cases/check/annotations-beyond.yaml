# No dialect reads these.
#= check --dialect nginx => unmodelled alias
#= check --dialect nginx => unmodelled stripped
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: alias, annotations: {nginx.ingress.kubernetes.io/limit-rate: "100"}}
spec:
  rules:
  - {host: 'a.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: stripped, annotations: {konghq.com/strip-path: "true"}}
spec:
  rules:
  - {host: 'c.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
