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
  name: a
  annotations:
    alb.ingress.kubernetes.io/group.name: 'g'
    alb.ingress.kubernetes.io/group.order: '10'
spec:
  ingressClassName: alb
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/api', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  annotations:
    alb.ingress.kubernetes.io/group.name: 'g'
    alb.ingress.kubernetes.io/group.order: '-1'
spec:
  ingressClassName: alb
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: all, port: {number: 80}}}}
