---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
spec: {gatewayClassName: gke-l7-gxlb-mc, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: app
spec:
  parentRefs: [{name: edge}]
  hostnames: ['a.test']
  rules:
  - {backendRefs: [{group: net.gke.io, kind: ServiceImport, name: w, port: 80}]}
