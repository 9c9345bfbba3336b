# Every credential here has "hunter2" in it.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: keys
  namespace: shop
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"value": "hunter2"}'
    example.com/webhook: https://user:hunter2@hooks.test
spec:
  parentRefs: [{name: edge}]
  hostnames: [keys.test]
  rules:
    - matches:
        - headers: [{name: Authorization, value: hunter2}, {name: X-Origin, value: 9f86d081hunter2884c7d65}]
          queryParams: [{name: api_key, value: hunter2}]
        - path: {value: /shadowed}
          headers: [{name: Cookie, type: RegularExpression, value: "id=hunter2.*"}]
        - path: {value: /shadowed}
          headers: [{name: Cookie, type: RegularExpression, value: "id=hunter2.*"}]
        - path: {value: /dark}
          headers: [{name: X-Token, value: hunter2}]
        - path: {value: /open}
      filters:
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-A, value: hunter2}], add: [{name: X-B, value: hunter2}]}}
        - {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: X-C, value: hunter2}]}}
      backendRefs:
        - name: cart
          port: 80
          filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-D, value: hunter2}]}}]
    - matches: [{headers: [{name: X-Token, type: RegularExpression, value: "(hunter2"}]}]
    - matches: [{path: {value: /loop}, queryParams: [{name: key, value: "hunter2/+"}]}]
      filters: [{type: RequestRedirect, requestRedirect: {hostname: keys.test}}]
    - matches: [{path: {value: /bad}}]
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: "X-E: hunter2", value: "hunter2\n"}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: earlier, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [keys.test]
  rules: [{matches: [{path: {value: /dark}, headers: [{name: X-Token, type: RegularExpression, value: "spare|hunter2"}]}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mistyped, namespace: shop}
spec:
  rules: [{filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [Bearer hunter2]}}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: snippet
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/configuration-snippet: proxy_set_header Authorization hunter2;
    nginx.ingress.kubernetes.io/permanent-redirect: ftp://user:hunter2@files.test
spec: {defaultBackend: {service: {name: cart, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: unlucky, namespace: shop}
spec: {defaultBackend: {service: {name: cart, port: {number: 80}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: shop, namespace: shop}, type: kubernetes.io/tls, data: {tls.key: "hunter2!", tls.crt: "hunter2!"}}
