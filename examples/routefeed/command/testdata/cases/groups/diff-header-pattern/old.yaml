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
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "X-A", "values": ["a"], "regexValues": ["^b$"]}}]'
    alb.ingress.kubernetes.io/group.name: 'g'
spec:
  ingressClassName: alb
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
