---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: alb
spec: {controller: ingress.k8s.aws/alb}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  annotations:
    alb.ingress.kubernetes.io/group.name: 'outer'
spec:
  ingressClassName: alb
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: i
  annotations:
    alb.ingress.kubernetes.io/group.name: 'inner'
spec:
  ingressClassName: alb
  rules:
  - host: 'i.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: o
  annotations:
    alb.ingress.kubernetes.io/group.name: 'outer'
spec:
  ingressClassName: alb
  rules:
  - host: 'o.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
