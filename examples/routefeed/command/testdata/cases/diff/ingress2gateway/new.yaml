---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
  annotations:
    gateway.networking.k8s.io/generator: 'ingress2gateway-0.4.0'
spec: {gatewayClassName: eg, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: app
  annotations:
    gateway.networking.k8s.io/generator: 'ingress2gateway-0.4.0'
spec:
  parentRefs: [{name: edge}]
  hostnames: ['a.test']
  rules:
  - {matches: [{path: {type: PathPrefix, value: '/'}}], backendRefs: [{name: web, port: 80}]}
  - {matches: [{path: {type: PathPrefix, value: '/api'}}], backendRefs: [{name: api, port: 80}]}
  - {matches: [{path: {type: Exact, value: '/x'}}], backendRefs: [{name: x, port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: x
spec: {ports: [{port: 80}]}
