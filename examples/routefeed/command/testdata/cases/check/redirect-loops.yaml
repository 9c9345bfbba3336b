# Redirects that come back to themselves.
#= check => redirect-loop both-listeners
#= check => redirect-loop growing
#= check => redirect-loop there
#= check => redirect-loop back
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
  - {name: tls, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: both-listeners}
spec:
  parentRefs: [{name: edge}]
  hostnames: [a.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: growing}
spec:
  parentRefs: [{name: edge}]
  hostnames: [b.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: there}
spec:
  parentRefs: [{name: edge}]
  hostnames: [c.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: d.test}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: back}
spec:
  parentRefs: [{name: edge}]
  hostnames: [d.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: c.test}}]
