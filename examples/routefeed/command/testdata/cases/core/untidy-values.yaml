# Anchors, quoted numbers and unquoted words mean what their writer meant.
#= match http://a.test/ => no
#= match http://a.test/b => on
#= match -l version=1.10 http://a.test/ => no
#= match -l version=1.1 http://a.test/ => none
#= match -H 'X-Beta: true' -H 'X-V: 1.10' http://b.test/ => beta
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a, creationTimestamp: null, labels: {version: 1.10}}
spec:
  rules:
  - host: a.test
    http:
      paths:
      - &root {path: /, pathType: Prefix, backend: {service: {name: no, port: {number: "80"}}}}
      - {<<: *root, path: /b, backend: {service: {name: on, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: b}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["b.test"]
  rules:
  - matches: [{headers: [{name: X-Beta, value: true}, {name: X-V, value: 1.10}]}]
    backendRefs: [{name: beta, port: "80", weight: "1"}]
