# Open patterns beside a guarded rewrite, all to one Service. Traefik searches a path for
# a pattern, and cannot resolve the filters that close rules.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: admin
  namespace: patterns
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /$2
    nginx.ingress.kubernetes.io/configuration-snippet: deny all;
spec:
  rules:
    - host: patterns.test
      http:
        paths:
          - {path: "/admin(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: open, namespace: patterns}
spec:
  rules:
    - host: patterns.test
      http:
        paths:
          - {path: /webhook/.*, pathType: ImplementationSpecific, backend: {service: {name: hooks, port: {number: 80}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: beta
  namespace: patterns
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-by-cookie: beta
spec:
  rules:
    - host: patterns.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: beta, port: {number: 80}}}}
