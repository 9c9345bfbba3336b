# A default class takes the Ingresses that name none, and the field beats the annotation.
#= match --ingress-class main http://plain.test/ => plain
#= match --ingress-class side http://plain.test/ => none
#= match --ingress-class side http://both.test/ => both
#= match --ingress-class main http://both.test/ => none
#= match https://plain.test:8443/ => plain
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: main, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: example.com/main}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: side}
spec: {controller: example.com/side}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: plain}
spec:
  rules:
  - host: "plain.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: plain, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: both, annotations: {kubernetes.io/ingress.class: main}}
spec:
  ingressClassName: side
  rules:
  - host: "both.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: both, port: {number: 80}}}}
