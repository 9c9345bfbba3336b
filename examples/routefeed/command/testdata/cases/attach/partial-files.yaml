# A kind that the files lack is assumed, unless --strict is given.
#= match http://a.test/ => web
#= match https://a.test/ => web
#= match --gateway infra/edge http://a.test/ => web
#= match --gateway infra/edge/https https://a.test/ => web
#= match --gateway infra/other http://a.test/ => none
#= match --strict http://a.test/ => none
#= match --strict http://b.test/ => web
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: edge, namespace: infra}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b}
spec:
  rules:
  - host: "b.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
