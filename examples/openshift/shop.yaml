# routefeed routes --kinds route -f examples/openshift
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: shop, namespace: shop}
spec:
  host: shop.apps.example.com
  to: {kind: Service, name: web, weight: 90}
  alternateBackends: [{kind: Service, name: web-next, weight: 10}]
  port: {targetPort: 8080}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: admin
  namespace: shop
  annotations:
    haproxy.router.openshift.io/ip_allowlist: 192.0.2.0/24
    haproxy.router.openshift.io/rewrite-target: /
spec:
  host: shop.apps.example.com
  path: /admin
  to: {kind: Service, name: web}
  tls: {termination: edge}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata: {name: web-next, namespace: shop}
spec:
  ports: [{port: 80, targetPort: 8080}]
