# Listeners with one port, protocol and hostname all lose.
#= match http://a.test/ => none
#= match https://a.test/ => app
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: one, hostname: a.test, protocol: HTTP, port: 80}
  - {name: two, hostname: a.test, protocol: HTTP, port: 80}
  - {name: tls, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: app, port: 80}]
