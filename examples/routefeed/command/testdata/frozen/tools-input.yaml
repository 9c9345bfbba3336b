# Do not edit: the samples of explain, check, test and diff were made from this file and input.yaml.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rest, annotations: {konghq.com/strip-path: "true"}}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {value: /}}, {path: {value: /cart}, method: POST}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: orphan}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [shop.test]
  rules: [{backendRefs: [{name: web, port: 80}]}]
