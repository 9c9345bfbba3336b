apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: orders}
spec:
  parentRefs: [{name: edge}]
  hostnames: [api.example.com]
  rules:
    - matches:
        - {method: {service: shop.Orders, method: Get}, headers: [{name: x-version, value: v2}]}
        - {method: {type: RegularExpression, service: "shop\\..*"}}
      filters:
        - {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: a, value: b}]}}
        - {type: RequestMirror, requestMirror: {backendRef: {name: audit, port: 80}, percent: 10}}
      backendRefs: [{namespace: shop, name: orders, port: 9000}]
