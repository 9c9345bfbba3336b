apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart, namespace: shop, labels: {team: checkout}}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {value: /cart}}]
      filters:
        - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2/carts}}}
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Api-Key, value: hunter2}]}}
      timeouts: {request: 5s}
      backendRefs: [{name: cart, port: 80, weight: 90}, {name: cart-canary, port: 80, weight: 10}]
    - matches: [{path: {value: /cart}, headers: [{name: X-Canary, value: always}]}]
      backendRefs: [{name: cart-canary, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: storefront, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: storefront, port: 80}]
    - matches: [{path: {value: /search}}]
      backendRefs: [{name: search, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-https, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: http}]
  hostnames: [shop.example.com]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: https}]
  hostnames: [api.example.com]
  rules:
    - matches: [{path: {value: /v1/orders}}]
      backendRefs: [{name: orders, port: 80}]
    - matches: [{path: {type: Exact, value: /v1/reports}, method: POST}]
      backendRefs: [{name: reports, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wiki, namespace: ops}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: https}]
  hostnames: [wiki.example.org]
  rules:
    - backendRefs: [{name: status, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: status, namespace: ops}
spec:
  ingressClassName: nginx
  rules:
    - host: status.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: status, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: status-old, namespace: ops}
spec:
  ingressClassName: nginx
  rules:
    - host: status.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: status, port: {number: 80}}}}]}
