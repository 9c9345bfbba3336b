# Everything that the routes refer to, with as much left to defaults as can be.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: billing}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: pay, namespace: billing}
spec: {ports: [{port: 8080}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/public}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: public}
spec: {controllerName: example.com/public}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: shop}
spec:
  gatewayClassName: public
  listeners:
  - {name: same, port: 80, protocol: HTTP, hostname: "*.example.org"}
  - name: selected
    port: 8080
    protocol: HTTP
    allowedRoutes:
      namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: shop}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: billing}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store, namespace: shop, labels: {team: shop}}
spec:
  parentRefs: [{name: public}]
  hostnames: [store.example.org]
  rules:
  - backendRefs: [{name: cart, port: 80}]
  - matches:
    - {path: {value: /pay}, headers: [{name: X-Beta, value: "1"}]}
    - {method: POST, queryParams: [{name: pay, value: now}]}
    filters:
    - {type: RequestMirror, requestMirror: {backendRef: {name: cart, port: 80}, fraction: {numerator: 5}}}
    timeouts: {request: 10s}
    backendRefs: [{name: pay, namespace: billing, port: 8080, weight: 9}, {name: missing, port: 80}]
  - matches: [{path: {type: Exact, value: /old}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: no-rules, namespace: shop}
spec:
  parentRefs: [{name: public, sectionName: same}]
  hostnames: [empty.example.org]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: orders, namespace: shop}
spec:
  parentRefs: [{name: public, port: 80}]
  hostnames: [rpc.example.org]
  rules: [{matches: [{method: {service: shop.Orders}}], backendRefs: [{name: cart, port: 80}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: z-older, namespace: shop, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  ingressClassName: public
  defaultBackend: {service: {name: cart, port: {number: 80}}}
  rules:
  - host: contested.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: cart, port: {name: http}}}}]}
# A second passes.
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a-newer, namespace: shop, creationTimestamp: "2025-06-01T00:00:00Z"}
spec:
  ingressClassName: public
  rules:
  - host: contested.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: missing, port: {number: 80}}}}]}
  - host: "*.example.com"
    http: {paths: [{path: /docs, pathType: ImplementationSpecific, backend: {service: {name: cart, port: {number: 80}}}}]}
