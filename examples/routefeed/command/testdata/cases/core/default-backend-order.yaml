# A default backend comes after the rules of every object.
#= match http://a.test/app => app
#= match http://a.test/status => probe
#= match http://a.test/else => own
#= match http://b.test/else => global
#= match http://x.c.test/else => wild
#= match http://x.y.c.test/else => global
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: global, creationTimestamp: '2020-01-01T00:00:00Z'}
spec:
  defaultBackend: {service: {name: global, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  defaultBackend: {service: {name: own, port: {number: 80}}}
  rules:
  - host: "a.test"
    http:
      paths:
      - {path: '/app', pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: probe}
spec:
  rules:
  - http:
      paths:
      - {path: '/status', pathType: Exact, backend: {service: {name: probe, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: c}
spec:
  defaultBackend: {service: {name: wild, port: {number: 80}}}
  rules:
  - host: "*.c.test"
    http:
      paths:
      - {path: '/app', pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}
