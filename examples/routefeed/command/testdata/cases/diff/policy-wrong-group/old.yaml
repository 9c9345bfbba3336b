---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: eg
spec: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
spec: {gatewayClassName: eg, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: app
spec:
  parentRefs: [{name: edge}]
  hostnames: ['a.test']
  rules:
  - {matches: [{path: {type: PathPrefix, value: '/'}}], backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  name: p
spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: app}], basicAuth: {users: {name: s}}}
