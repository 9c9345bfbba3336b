# A first try at httproutes.yaml for shop.example.com, with three slips.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /cart}, headers: [{name: X-Cart, value: next}]}]
      backendRefs: [{name: cart-next, port: 80}]
    - matches: [{path: {type: PathPrefix, value: /cart}}]
      backendRefs: [{name: cart, port: 80, weight: 100}, {name: cart-next, port: 80, weight: 10}]
