# A target that is refused or unknown keeps its share of the route.
#= match http://a.test/away => ledger,web
#= match http://a.test/kind => bucket
#= match http://a.test/port => web
#= match http://a.test/zero => from a
#= match http://b.test/gone => gone
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: rest}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: ledger, namespace: bank}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/away'}}]
    backendRefs: [{name: ledger, namespace: bank, port: 80}, {name: web, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/kind'}}]
    backendRefs: [{group: example.com, kind: Bucket, name: bucket}]
  - matches: [{path: {type: PathPrefix, value: '/port'}}]
    backendRefs: [{name: web, port: 81}]
  - matches: [{path: {type: PathPrefix, value: '/zero'}}]
    backendRefs: [{name: web, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rest}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: rest, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b}
spec:
  rules:
  - host: "b.test"
    http:
      paths:
      - {path: '/gone', pathType: Prefix, backend: {service: {name: gone, port: {number: 80}}}}
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
