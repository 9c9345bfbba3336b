# A certificate serves all Ingresses of its class, and a host without any is a note.
#= check => clean
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: first}
spec:
  tls: [{hosts: [a.test], secretName: cert}]
  rules:
  - {host: 'a.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
  - {host: 'b.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: second}
spec:
  tls: [{hosts: [b.test], secretName: cert}]
  rules:
  - {host: 'b.test', http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: plain}
spec:
  rules:
  - {host: 'c.test', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}
