apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec: {controllerName: example.com/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: edge
  listeners: [{name: https, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: shop}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart, namespace: shop, labels: {team: checkout}, annotations: {example.com/note: text}}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
    - matches: [{path: {value: /cart}}]
      filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}]
      timeouts: {request: 5s}
      backendRefs: [{name: cart, port: 80, weight: 3}, {name: gone, port: 80}]
    - matches: [{path: {value: /cart}, method: POST, headers: [{name: X-Canary, value: always}]}]
      backendRefs: [{name: idle, port: 80}]
    - filters: [{type: RequestRedirect, requestRedirect: {hostname: www.test}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rival, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules: [{backendRefs: [{name: cart, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: stray, namespace: blog}
spec:
  parentRefs: [{name: edge, namespace: shop}]
  hostnames: [blog.shop.test]
  rules: [{matches: [{path: {type: RegularExpression, value: "/posts/[0-9]+"}}]}]
---
{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: idle, namespace: shop}, spec: {ports: [{port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: cart, namespace: shop, labels: {kubernetes.io/service-name: cart}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.1], targetRef: {kind: Pod, name: cart-0}, nodeName: n1, zone: west}
  - {addresses: [192.0.2.2], conditions: {ready: false, terminating: true}}
