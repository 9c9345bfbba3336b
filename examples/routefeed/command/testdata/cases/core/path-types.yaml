# Exact comes before a pattern, which covers the whole path and comes before a prefix.
#= match http://a.test/item/1 => exact
#= match http://a.test/item/2 => pattern
#= match http://a.test/item/2/x => prefix
#= match http://a.test/b => either
#= match http://a.test/ax => none
#= match http://a.test/x/b => none
#= match http://a.test/bad => none
#= match http://b.test/anything => empty
#= match http://b.test/api/v1 => empty
#= match http://c.test/x => all
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/item/2'}}]
    backendRefs: [{name: prefix, port: 80}]
  - matches: [{path: {type: RegularExpression, value: '/item/[0-9]+'}}]
    backendRefs: [{name: pattern, port: 80}]
  - matches: [{path: {type: Exact, value: '/item/1'}}]
    backendRefs: [{name: exact, port: 80}]
  - matches: [{path: {type: RegularExpression, value: '/a|/b'}}]
    backendRefs: [{name: either, port: 80}]
  - matches: [{path: {type: RegularExpression, value: '/(?!x)'}}]
    backendRefs: [{name: lookahead, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/bad'}, headers: [{type: RegularExpression, name: a, value: '('}]}]
    backendRefs: [{name: bad, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b}
spec:
  rules:
  - host: "b.test"
    http:
      paths:
      - {pathType: ImplementationSpecific, backend: {service: {name: empty, port: {number: 80}}}}
      - {path: '/api/.*', pathType: ImplementationSpecific, backend: {service: {name: literal, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: c}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["c.test"]
  rules:
  - matches: []
    backendRefs: [{name: all, port: 80}]
