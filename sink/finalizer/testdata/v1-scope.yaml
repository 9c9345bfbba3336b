# An Ingress as version 1 of the finalizer leaves it under the selector !skip.
# Never change this file.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: frozen
  annotations:
    routefeed/scopes-v1.default: '["98744e833423"]'
  finalizers:
    - routefeed/routes-v1.default
spec:
  defaultBackend:
    service: {name: web, port: {number: 80}}
