apiVersion: milvus.io/v1beta1
kind: Milvus
metadata:
  name: search
spec:
  mode: cluster
  components:
    proxy:
      ingress:
        ingressClassName: nginx
        hosts: [search.example.com, vectors.example.com]
        labels:
          team: search
        annotations:
          nginx.ingress.kubernetes.io/backend-protocol: GRPC
        tlsSecretRefs:
          vectors-tls: [vectors.example.com]
          search-tls: [search.example.com]
