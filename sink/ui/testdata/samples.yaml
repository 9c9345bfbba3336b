apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: samples, namespace: shop}
spec:
  gatewayClassName: edge
  listeners: [{name: web, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: samples, namespace: shop}
spec:
  parentRefs: [{name: samples}]
  hostnames: [samples.test]
  rules:
  - backendRefs: [{name: cart, port: 80}]
    matches:
    - path: {value: /}
    - path: {type: Exact, value: /}
    - path: {type: RegularExpression, value: '/(posts|pages)/[0-9]{4}/[^/]+'}
    - headers: [{name: X-Canary, type: RegularExpression, value: 'on|yes'}]
    - headers: [{name: Authorization, value: hunter2}]
    - queryParams: [{name: q, value: a b}]
    - queryParams: [{name: token, value: hunter2}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: other-script, namespace: shop}
spec:
  parentRefs: [{name: samples}]
  hostnames: [xn--80aairftm.test]
  rules:
  - backendRefs: [{name: cart, port: 80}]
    matches: [{path: {value: /%D0%BA%D0%BE%D1%80%D0%B7%D0%B8%D0%BD%D0%B0}}]
