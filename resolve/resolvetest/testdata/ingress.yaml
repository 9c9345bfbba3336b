apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cart
  namespace: shop
  labels: {nuclio.io/function-name: cart}
  annotations:
    alb.ingress.kubernetes.io/group.name: store
    alb.ingress.kubernetes.io/group.order: "10"
    nginx.ingress.kubernetes.io/rewrite-target: /$2
spec:
  tls: [{hosts: [shop.example.com], secretName: shop}]
  rules:
    - host: shop.example.com
      http: {paths: [{path: "/cart(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: cart, port: {name: http}}}}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.2}, {hostname: lb.example.net}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: canary
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/group.name: store
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "10"
    nginx.ingress.kubernetes.io/canary-by-header: X-Canary
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http: {paths: [{path: "/cart(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: next, port: {number: 80}}}}]}
