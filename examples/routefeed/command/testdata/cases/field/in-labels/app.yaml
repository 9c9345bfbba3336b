---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  labels: {nginx.ingress.kubernetes.io/auth-type: basic}
spec:
  ingressClassName: nginx
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
