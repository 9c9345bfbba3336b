# A prefix ignores a final slash, and an exact path does not.
#= match http://a.test/docs => docs
#= match http://a.test/docs/x => docs
#= match http://a.test/docsx => none
#= match http://a.test/one => exact
#= match http://a.test/one/ => prefix
#= match http://a.test/two => none
#= match http://a.test/two/ => two
#= match http://a.test//docs => none
#= match http://b.test/docs => docs
#= match http://b.test/docs/v2/ => v2
#= match http://b.test/docs/v22 => docs
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  rules:
  - host: "a.test"
    http:
      paths:
      - {path: '/docs/', pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
      - {path: '/one', pathType: Prefix, backend: {service: {name: prefix, port: {number: 80}}}}
      - {path: '/one', pathType: Exact, backend: {service: {name: exact, port: {number: 80}}}}
      - {path: '/two/', pathType: Exact, backend: {service: {name: two, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: b}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["b.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: '/docs/'}}]
    backendRefs: [{name: docs, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/docs/v2'}}]
    backendRefs: [{name: v2, port: 80}]
