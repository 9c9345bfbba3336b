# Only the listener with the closest hostname answers.
#= match http://a.shop.test/ => wild
#= match http://www.shop.test/own => own
#= match http://www.shop.test/else => none
#= match http://idle.shop.test/ => none
#= match http://other.test/ => any
#= match --gateway default/edge/wild http://a.shop.test/ => wild
#= match --gateway default/edge/www http://a.shop.test/ => none
#= match --gateway default/other http://a.shop.test/ => none
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: any, protocol: HTTP, port: 80}
  - {name: wild, hostname: "*.shop.test", protocol: HTTP, port: 80}
  - {name: www, hostname: www.shop.test, protocol: HTTP, port: 80}
  - {name: idle, hostname: idle.shop.test, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: any}
spec:
  parentRefs: [{name: edge, sectionName: any}]
  rules:
  - backendRefs: [{name: any, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wild}
spec:
  parentRefs: [{name: edge, sectionName: wild}]
  rules:
  - backendRefs: [{name: wild, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own}
spec:
  parentRefs: [{name: edge, sectionName: www}]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/own'}}]
    backendRefs: [{name: own, port: 80}]
