# The closest host comes before the longest path, and a miss falls through.
#= match http://a.b.test/api/v1 => exact
#= match http://A.B.TEST.:8443/api => exact
#= match http://a.b.test/deep/er => near
#= match http://x.b.test/deep/er => near
#= match http://x.y.b.test/deep/er => near
#= match http://x.b.test/other => far
#= match http://b.test/deep/er => far
#= match http://test/ => any
#= match http://[::1]:8080/ => any
#= match http://192.0.2.1/ => any
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: any}
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: any, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: far}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/deep/er'}}]
    backendRefs: [{name: far, port: 80}]
  - backendRefs: [{name: far, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: near}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.b.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/deep'}}]
    backendRefs: [{name: near, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/api/v1'}}]
    backendRefs: [{name: near, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: exact}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.b.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/api'}}]
    backendRefs: [{name: exact, port: 80}]
