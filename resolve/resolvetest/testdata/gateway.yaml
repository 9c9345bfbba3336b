{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: public}}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: edge
  allowedListeners: {namespaces: {from: All}}
  listeners:
    - name: http
      port: 80
      protocol: HTTP
      allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {tier: public}}}}
    - name: https
      port: 443
      protocol: HTTPS
      hostname: "*.example.com"
      allowedRoutes: {namespaces: {from: All}}
      tls: {certificateRefs: [{name: wildcard}, {namespace: shop, name: forbidden}]}
status: {addresses: [{value: 192.0.2.1}, {type: Hostname, value: edge.example.net}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: extra, namespace: shop}
spec:
  parentRef: {namespace: infra, name: edge}
  listeners: [{name: alt, port: 8080, protocol: HTTP}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store, namespace: shop}
spec:
  parentRefs: [{namespace: infra, name: edge}, {kind: ListenerSet, name: extra}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: cart, port: 80}, {namespace: billing, name: pay, port: 80}]
      filters: [{type: RequestMirror, requestMirror: {backendRef: {namespace: billing, name: audit, port: 80}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: orders, namespace: shop}
spec:
  parentRefs: [{namespace: infra, name: edge, sectionName: https}]
  hostnames: [shop.example.com]
  rules: [{backendRefs: [{name: cart, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: billing}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: pay}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: cart, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: cart, sectionName: http}]
  validation: {hostname: cart.example.com, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ca, namespace: shop}, data: {ca.crt: none}}
---
{apiVersion: v1, kind: Secret, metadata: {name: wildcard, namespace: infra}, type: kubernetes.io/tls, stringData: {tls.crt: none, tls.key: none}}
