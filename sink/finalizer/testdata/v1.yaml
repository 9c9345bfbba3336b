# An Ingress as version 1 of the finalizer leaves it. Never change this file.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: frozen
  finalizers:
    - routefeed/routes-v1.default
spec:
  defaultBackend:
    service: {name: web, port: {number: 80}}
