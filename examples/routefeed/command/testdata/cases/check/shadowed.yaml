# Rules that can never win, each for another reason.
#= check => shadowed slash
#= check => shadowed together
#= check => shadowed subset
#= check => shadowed values
#= check => shadowed unrooted
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: slash}
spec:
  parentRefs: [{name: edge}]
  hostnames: [a.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/api"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: longer}
spec:
  parentRefs: [{name: edge}]
  hostnames: [a.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/api/"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: together}
spec:
  parentRefs: [{name: edge}]
  hostnames: [b.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/api"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: halves}
spec:
  parentRefs: [{name: edge}]
  hostnames: [b.test]
  rules:
  - matches: [{path: {type: Exact, value: "/api"}}, {path: {type: RegularExpression, value: "/api/.*"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: subset}
spec:
  parentRefs: [{name: edge}]
  hostnames: [c.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}, headers: [{name: a, value: "1"}, {name: b, value: "1"}]}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pattern}
spec:
  parentRefs: [{name: edge}]
  hostnames: [c.test]
  rules:
  - matches: [{path: {type: RegularExpression, value: "/.*"}, headers: [{name: a, value: "1"}]}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: values}
spec:
  parentRefs: [{name: edge}]
  hostnames: [d.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}, headers: [{name: v, type: RegularExpression, value: "[12]"}]}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: each}
spec:
  parentRefs: [{name: edge}]
  hostnames: [d.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}, headers: [{name: v, value: "1"}]}, {path: {type: PathPrefix, value: "/"}, headers: [{name: v, value: "2"}]}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unrooted}
spec:
  parentRefs: [{name: edge}]
  hostnames: [e.test]
  rules:
  - matches: [{path: {type: RegularExpression, value: "api/.*"}}]
    backendRefs: [{name: web, port: 80}]
