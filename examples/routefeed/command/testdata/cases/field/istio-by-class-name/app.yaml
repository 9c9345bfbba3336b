---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
spec: {gatewayClassName: istio, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: app
spec:
  parentRefs: [{name: edge}]
  hostnames: ['a.test']
  rules:
  - {matches: [{path: {type: RegularExpression, value: '/api/.*'}}], backendRefs: [{name: api, port: 80}]}
  - {matches: [{path: {type: PathPrefix, value: '/'}}], backendRefs: [{name: web, port: 80}]}
