# A listener takes its own namespace unless it says more, and only the kinds that it allows.
#= match http://same.test/ => none
#= match http://all.test/ => app
#= match http://named.test/ => app
#= match http://not.test/ => none
#= match http://grpc.test/ => none
#= match http://tcp.test/ => none
apiVersion: v1
kind: Namespace
metadata: {name: team, labels: {tier: lab}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: any
  listeners:
  - {name: same, hostname: same.test, protocol: HTTP, port: 80}
  - {name: all, hostname: all.test, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
  - {name: named, hostname: named.test, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: team}}}}}
  - {name: not, hostname: not.test, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Selector, selector: {matchExpressions: [{key: tier, operator: NotIn, values: [lab]}]}}}}
  - {name: grpc, hostname: grpc.test, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}}
  - {name: tcp, protocol: TCP, port: 9000, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: infra}]
  rules:
  - backendRefs: [{name: app, port: 80}]
