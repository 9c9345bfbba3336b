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
    alb.ingress.kubernetes.io/actions.x: '{"type": "fixed_response"}'
    alb.ingress.kubernetes.io/group.name: 'g'
spec:
  ingressClassName: alb
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: x, port: {name: use-annotation}}}}
