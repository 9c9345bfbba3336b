# A wildcard route narrows to its listener, and the narrowed host ranks.
#= match http://www.shop.test/ => exact
#= match http://www.shop.test/wide => wide
#= match http://api.shop.test/wide => none
#= match http://a.b.blog.test/wide => wide
#= match http://blog.test/wide => none
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: www, hostname: www.shop.test, protocol: HTTP, port: 80}
  - {name: blog, hostname: "*.blog.test", protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wide}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/wide'}}]
    backendRefs: [{name: wide, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: exact}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["www.shop.test", "elsewhere.example"]
  rules:
  - backendRefs: [{name: exact, port: 80}]
