apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, annotations: {kubernetes.io/ingress.class: nginx}}
spec:
  ingressClassName: nginx
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}
  tls: [{hosts: [shop.example.com], secretName: shop}]
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {name: http}}}}
          - {path: /a.*, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
