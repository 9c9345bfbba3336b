# routefeed routes --kinds ingressroute -f examples/traefik
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: shop, namespace: shop}
spec:
  entryPoints: [websecure]
  tls: {secretName: shop-tls}
  routes:
    - match: Host(`shop.example.com`)
      services:
        - {name: web, port: 80, weight: 9}
        - {name: web-next, port: 80, weight: 1}
    - match: Host(`shop.example.com`) && PathPrefix(`/admin`)
      middlewares: [{name: office}, {name: strip-admin}]
      services: [{name: admin, port: 80}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: shop-http, namespace: shop}
spec:
  entryPoints: [web]
  routes:
    - match: Host(`shop.example.com`)
      middlewares: [{name: to-https}]
      services: [{name: noop@internal, kind: TraefikService}]
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: office, namespace: shop}
spec:
  ipAllowList: {sourceRange: [192.0.2.0/24]}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: strip-admin, namespace: shop}
spec:
  stripPrefix: {prefixes: [/admin]}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: to-https, namespace: shop}
spec:
  redirectScheme: {scheme: https, permanent: true}
