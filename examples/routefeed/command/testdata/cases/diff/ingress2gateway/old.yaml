---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
spec:
  ingressClassName: nginx
  rules:
  - host: 'a.test'
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
      - {path: '/api', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/x', pathType: Exact, backend: {service: {name: x, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: x
spec: {ports: [{port: 80}]}
