apiVersion: v1
kind: Service
metadata: {name: storefront, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: storefront, namespace: shop, labels: {kubernetes.io/service-name: storefront}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.10], targetRef: {kind: Pod, name: storefront-0}}
  - {addresses: [192.0.2.11], targetRef: {kind: Pod, name: storefront-1}}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: cart, namespace: shop, labels: {kubernetes.io/service-name: cart}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.20], targetRef: {kind: Pod, name: cart-0}}
  - {addresses: [192.0.2.21], targetRef: {kind: Pod, name: cart-1}}
  - {addresses: [192.0.2.22], targetRef: {kind: Pod, name: cart-2}, conditions: {ready: false, serving: true, terminating: true}}
---
apiVersion: v1
kind: Service
metadata: {name: cart-canary, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: cart-canary, namespace: shop, labels: {kubernetes.io/service-name: cart-canary}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.30], targetRef: {kind: Pod, name: cart-canary-0}}
---
apiVersion: v1
kind: Service
metadata: {name: orders, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: orders, namespace: shop, labels: {kubernetes.io/service-name: orders}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.40], targetRef: {kind: Pod, name: orders-0}}
  - {addresses: [192.0.2.41], targetRef: {kind: Pod, name: orders-1}}
  - {addresses: [192.0.2.42], targetRef: {kind: Pod, name: orders-2}}
  - {addresses: [192.0.2.43], targetRef: {kind: Pod, name: orders-3}}
  - {addresses: [192.0.2.44], targetRef: {kind: Pod, name: orders-4}}
  - {addresses: [192.0.2.45], targetRef: {kind: Pod, name: orders-5}}
  - {addresses: [192.0.2.46], targetRef: {kind: Pod, name: orders-6}}
  - {addresses: [192.0.2.47], targetRef: {kind: Pod, name: orders-7}}
  - {addresses: [192.0.2.48], targetRef: {kind: Pod, name: orders-8}}
---
apiVersion: v1
kind: Service
metadata: {name: reports, namespace: shop}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: reports, namespace: shop, labels: {kubernetes.io/service-name: reports}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.50], targetRef: {kind: Pod, name: reports-0}, conditions: {ready: false, serving: false}}
---
apiVersion: v1
kind: Service
metadata: {name: status, namespace: ops}
spec: {ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: status, namespace: ops, labels: {kubernetes.io/service-name: status}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - {addresses: [192.0.2.60], targetRef: {kind: Pod, name: status-0}}
