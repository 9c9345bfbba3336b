apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store}
spec:
  parentRefs: [{namespace: infra, name: edge, sectionName: https, port: 443}]
  hostnames: [shop.example.com]
  rules:
    - name: cart
      matches:
        - path: {type: PathPrefix, value: /cart}
          method: POST
          headers: [{name: x-version, type: RegularExpression, value: "v[12]"}]
          queryParams: [{name: debug, value: "1"}]
      filters:
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: b}], add: [{name: c, value: d}], remove: [e]}}
        - {type: URLRewrite, urlRewrite: {hostname: cart.internal, path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}
        - {type: RequestMirror, requestMirror: {backendRef: {name: audit, port: 80}, fraction: {numerator: 1, denominator: 10}}}
        - {type: CORS, cors: {allowOrigins: ["https://*.example.com"], allowMethods: [GET], maxAge: 60}}
      timeouts: {request: 10s, backendRequest: 2s}
      retry: {attempts: 2, codes: [503], backoff: 100ms}
      backendRefs:
        - name: cart
          port: 80
          weight: 9
          filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
    - filters:
        - type: RequestRedirect
          requestRedirect: {scheme: https, port: 8443, statusCode: 301, path: {type: ReplaceFullPath, replaceFullPath: /new}}
