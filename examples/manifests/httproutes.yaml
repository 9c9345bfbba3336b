# The shop's public routes. A tenth of the cart's requests go to a canary, and
# testers reach it with a header.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    example.com/public: "true"
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: cart
  namespace: shop
spec:
  parentRefs:
    - name: edge
      namespace: infra
  hostnames: [shop.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /cart}
      filters:
        - type: URLRewrite
          urlRewrite:
            path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2/carts}
      timeouts:
        request: 5s
      backendRefs:
        - {name: cart, port: 80, weight: 90}
        - {name: cart-canary, port: 80, weight: 10}
    - matches:
        - path: {type: PathPrefix, value: /cart}
          headers:
            - {name: X-Canary, value: always}
      filters:
        - type: URLRewrite
          urlRewrite:
            path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2/carts}
      backendRefs:
        - {name: cart-canary, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: storefront
  namespace: shop
spec:
  parentRefs:
    - name: edge
      namespace: infra
  hostnames: [shop.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /basket}
      filters:
        - type: RequestRedirect
          requestRedirect:
            statusCode: 301
            path: {type: ReplacePrefixMatch, replacePrefixMatch: /cart}
    - backendRefs:
        - {name: storefront, port: 80}
