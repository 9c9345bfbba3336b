# Do not edit: the samples of routes and match were made from this file.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, creationTimestamp: "2026-01-01T00:00:00Z", labels: {version: "1.10", beta: "no"}}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
  - name: cart
    matches: [{path: {value: /cart}, method: GET, headers: [{name: X-Beta, value: "on"}], queryParams: [{name: v, value: "2"}]}]
    filters:
    - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Via, value: edge}], remove: [Cookie]}}
    - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}
    timeouts: {request: 5s, backendRequest: 1s}
    backendRefs: [{name: web, port: 80, weight: 9}, {name: gone, port: 80}]
  - matches: [{path: {value: /old}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: new.test}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: admin}
spec:
  ingressClassName: nginx
  tls: [{hosts: [admin.test], secretName: admin}]
  rules: [{host: admin.test, http: {paths: [{path: /, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}]}}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.1]}]
