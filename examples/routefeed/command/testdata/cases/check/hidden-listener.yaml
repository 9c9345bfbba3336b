# The listener with the best hostname answers, even if it has no routes.
#= check => shadowed shop
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
  - {name: shop, protocol: HTTP, port: 80, hostname: shop.test}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge, sectionName: web}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    backendRefs: [{name: web, port: 80}]
