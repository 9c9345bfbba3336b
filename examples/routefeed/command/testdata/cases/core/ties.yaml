# Ties go to the dated object, then by namespace/name, then to the first rule.
#= match http://dated.test/ => from z-dated
#= match http://undated.test/ => from b
#= match http://same.test/ => from c
#= match http://rules.test/ => first
#= match http://gone.test/ => from heir
#= match http://slash.test/ => from y
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a-undated}
spec:
  rules:
  - host: "dated.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: z-dated, creationTimestamp: '2026-05-01T00:00:00Z'}
spec:
  rules:
  - host: "dated.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a, namespace: two}
spec:
  rules:
  - host: "undated.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b, namespace: one}
spec:
  rules:
  - host: "undated.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: d, creationTimestamp: '2026-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["same.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: c, creationTimestamp: '2026-01-01T02:00:00+02:00'}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["same.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rules}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["rules.test"]
  rules:
  - backendRefs: [{name: first, port: 80}]
  - backendRefs: [{name: second, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: leaving, creationTimestamp: '2020-01-01T00:00:00Z', deletionTimestamp: '2026-01-01T00:00:00Z'}
spec:
  rules:
  - host: "gone.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: heir}
spec:
  rules:
  - host: "gone.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: x, namespace: team}
spec:
  rules:
  - host: "slash.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: y, namespace: team-b}
spec:
  rules:
  - host: "slash.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
