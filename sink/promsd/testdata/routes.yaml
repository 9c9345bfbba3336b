apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec: {controllerName: example.com/edge}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: https, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: cert}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop, empty: ""}
  annotations: {example.com/module: "http \"2xx\"\n", example.com/other: confidential}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
    - name: cart
      matches: [{path: {type: RegularExpression, value: "/cart(/.*)?"}}]
      backendRefs: [{name: cart, port: 80}, {name: canary, port: 80}]
    - matches: [{path: {type: Exact, value: /basket}}]
      filters: [{type: RequestRedirect, requestRedirect: {statusCode: 301, hostname: new.test}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: brands}
spec:
  rules: [{host: "*.brands.test", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
