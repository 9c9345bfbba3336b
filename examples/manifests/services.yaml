# The Services, each with the EndpointSlice that a cluster would keep for it.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  selector: {app: storefront}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: storefront-1
  namespace: shop
  labels: {kubernetes.io/service-name: storefront}
addressType: IPv4
ports:
  - {name: http, port: 8080}
endpoints:
  - addresses: [192.0.2.10]
  - addresses: [192.0.2.11]
---
apiVersion: v1
kind: Service
metadata:
  name: cart
  namespace: shop
spec:
  selector: {app: cart}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: cart-1
  namespace: shop
  labels: {kubernetes.io/service-name: cart}
addressType: IPv4
ports:
  - {name: http, port: 8080}
endpoints:
  - addresses: [192.0.2.20]
  - addresses: [192.0.2.21]
---
apiVersion: v1
kind: Service
metadata:
  name: cart-canary
  namespace: shop
spec:
  selector: {app: cart-canary}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: cart-canary-1
  namespace: shop
  labels: {kubernetes.io/service-name: cart-canary}
addressType: IPv4
ports:
  - {name: http, port: 8080}
endpoints:
  - addresses: [192.0.2.30]
---
apiVersion: v1
kind: Service
metadata:
  name: admin
  namespace: shop
spec:
  selector: {app: admin}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: admin-1
  namespace: shop
  labels: {kubernetes.io/service-name: admin}
addressType: IPv4
ports:
  - {name: http, port: 8080}
endpoints:
  - addresses: [192.0.2.40]
