# Hosts left out of the TLS that others of their object have.
#= check => missing-tls forgotten
#= check => missing-tls too-deep
#= check => missing-tls half
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: forgotten}
spec:
  tls: [{hosts: [a.test], secretName: cert}]
  rules:
  - {host: 'a.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
  - {host: 'b.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: too-deep}
spec:
  tls: [{hosts: ['*.c.test'], secretName: cert}]
  rules:
  - {host: 'x.c.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
  - {host: 'y.x.c.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
  - {name: tls, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}, hostname: d.test}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: half}
spec:
  parentRefs: [{name: edge}]
  hostnames: [d.test, e.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    backendRefs: [{name: web, port: 80}]
