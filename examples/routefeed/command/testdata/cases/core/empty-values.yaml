# Templates leave empty values, and kubectl saves what the server added.
#= match http://any.test/chart => chart
#= match http://saved.test/ => saved
#= match http://old.test/x => old
#= match http://beta.test/ => beta
---
# Source: chart/templates/ingress.yaml
apiVersion: "networking.k8s.io/v1"
kind: Ingress
metadata:
  name: chart
  namespace: ""
  labels:
  annotations:
    empty:
    nginx.ingress.kubernetes.io/ssl-redirect: false
spec:
  ingressClassName:
  tls:
  defaultBackend:
  rules:
    - host: ""
      http:
        paths:
          - {path: /chart, pathType: Prefix, backend: {resource: null, service: {name: chart, port: {name: , number: 80}}}}
...
---

---
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: saved
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"networking.k8s.io/v1","kind":"Ingress","metadata":{"name":"other"}}
    creationTimestamp: 2026-01-01T00:00:00Z
    generation: 3
    resourceVersion: "4711"
    selfLink: /apis/networking.k8s.io/v1/namespaces/default/ingresses/saved
    managedFields:
    - {manager: kubectl, operation: Update, time: "2026-01-01T00:00:00Z", fieldsType: FieldsV1, fieldsV1: {"f:spec": {.: {}}}}
  spec:
    rules: [{host: saved.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: saved, port: {number: 80}}}}]}}]
  status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
- apiVersion: networking.k8s.io/v1beta1
  kind: Ingress
  metadata: {name: old}
  spec:
    rules: [{host: old.test, http: {paths: [{backend: {serviceName: old, servicePort: http}}]}}]
- apiVersion: gateway.networking.k8s.io/v1beta1
  kind: HTTPRoute
  metadata: {name: beta}
  spec:
    parentRefs: [{name: edge, namespace: null, sectionName: null}]
    hostnames: [beta.test]
    rules: [{matches: null, filters: [], backendRefs: [{name: beta, port: 80, weight: null}]}]
