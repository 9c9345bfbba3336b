# What an API server would refuse is not served, and harms no other object.
#= match http://good.test/ => good
#= match http://relative.test/api => none
#= match http://untyped.test/ => none
#= match http://word.test/ => none
#= match http://heavy.test/ => none
#= match http://extra.test/ => extra
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: relative}
spec:
  rules:
  - host: "relative.test"
    http:
      paths:
      - {path: 'api', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: untyped}
spec:
  rules:
  - host: "untyped.test"
    http:
      paths:
      - {path: '/', backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: word}
spec:
  rules:
  - host: "word.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: eighty}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: heavy}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["heavy.test"]
  rules:
  - backendRefs: [{name: web, port: 80, weight: -1}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: extra}
spec:
  colour: blue
  rules:
  - host: "extra.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: extra, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: good}
spec:
  rules:
  - host: "good.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: good, port: {number: 80}}}}
