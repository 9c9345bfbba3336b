# Version 1 of the mark with the scope of the selector team=a, on the Ingress of
# examples/custom-resources/milvus.yaml.
# Never change this file: clusters hold such objects. UID is the Milvus's.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: search-milvus
  labels:
    team: search
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: GRPC
    routefeed/render-v1.default: '{"parent":{"group":"milvus.io","kind":"Milvus","name":"search"},"class":true,"labels":["team"],"annotations":["nginx.ingress.kubernetes.io/backend-protocol"],"scopes":["9e6e6b3e8fdf"]}'
  ownerReferences:
    - {apiVersion: milvus.io/v1beta1, kind: Milvus, name: search, uid: UID, controller: true}
spec:
  ingressClassName: nginx
  tls:
    - {secretName: search-tls, hosts: [search.example.com]}
    - {secretName: vectors-tls, hosts: [vectors.example.com]}
  rules:
    - host: search.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: search-milvus, port: {number: 19530}}}}
    - host: vectors.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: search-milvus, port: {number: 19530}}}}
