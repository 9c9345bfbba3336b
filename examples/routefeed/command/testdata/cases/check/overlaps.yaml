# Each of these rules wins somewhere, and each redirect ends.
#= check => clean
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
  - {name: tls, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}}
  - {name: shop, protocol: HTTP, port: 80, hostname: shop.test}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: on-all-listeners}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: on-another-gateway}
spec:
  parentRefs: [{name: inner}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: almost-covered}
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
  - matches: [{path: {type: Exact, value: "/api"}}, {path: {type: RegularExpression, value: "/api/.+"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-https}
spec:
  parentRefs: [{name: edge, sectionName: web}]
  hostnames: [c.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: secure}
spec:
  parentRefs: [{name: edge, sectionName: tls}]
  hostnames: [c.test]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: elsewhere}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.old.test"]
  rules:
  - matches: [{path: {type: PathPrefix, value: "/"}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: docs.old.test}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: spare-default, annotations: {nginx.ingress.kubernetes.io/ssl-redirect: "false", nginx.ingress.kubernetes.io/proxy-body-size: 8m}}
spec:
  defaultBackend: {service: {name: other, port: {number: 80}}}
  rules:
  - {host: 'shop.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
