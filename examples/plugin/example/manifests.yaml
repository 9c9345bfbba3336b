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
  listeners: [{name: http, port: 80, protocol: HTTP}]
status:
  addresses: [{value: 192.0.2.1}, {value: "2001:db8::1"}]
---
apiVersion: example.com/v1
kind: Redirect
metadata: {name: old-shop}
spec:
  gateway: {name: edge}
  hosts: [store.example.com, "*.store.example.com"]
  to: https://shop.example.com/store
  permanent: true
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - host: shop.example.com
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]
status:
  loadBalancer: {ingress: [{hostname: lb.example.net}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {ports: [{port: 80}]}
