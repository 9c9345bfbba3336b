# Each Gateway has its own winner.
#= match --gateway default/inner http://a.test/ => inner
#= match --gateway default/outer http://a.test/ => outer
#= match http://a.test/ => outer
#= match --ingress-class nginx http://a.test/ => none
#= match --gateway inner http://a.test/ => error NAMESPACE/NAME
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: outer}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: inner, creationTimestamp: '2026-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: inner}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: inner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: outer, creationTimestamp: '2025-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: outer}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: outer, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unattached, creationTimestamp: '2020-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: gone}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: lost, port: 80}]
